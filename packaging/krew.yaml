# scripts/release fills in the variables, and repeats the last entry for each architecture.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: cudagate
spec:
  version: v@VERSION@
  shortDescription: Check if an image's CUDA code runs on your GPUs
  description: |
    Reads what a container image really contains, and tells on which of the
    cluster's GPU nodes it runs, why it fails on the others, and what to build
    instead.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: @ARCHITECTURE@}
      uri: @URI@
      sha256: "@SHA256@"
      files: [{from: "cudagate/*", to: .}]
      bin: cudagate
