# A template rather than a file in crds/, which Helm would never upgrade. The objects are only a cache.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cudaimages.cudagate.io
spec:
  group: cudagate.io
  scope: Cluster
  names: {kind: CudaImage, singular: cudaimage, plural: cudaimages}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Image, type: string, jsonPath: .image}
        - {name: Arch, type: string, jsonPath: .profile.architecture}
        - {name: Contents, type: string, jsonPath: .contents}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: What cudagate found in one image. It is named after the manifest's digest.
          properties:
            image: {type: string, description: The reference under which it was first seen.}
            contents: {type: string, description: Its frameworks and GPU programs.}
            profile:
              type: object
              description: The facts that verdicts rest on.
              x-kubernetes-preserve-unknown-fields: true
