# The same image as scripts/image makes.
FROM debian:12 AS build
COPY . /src
RUN /src/scripts/stage /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
ENTRYPOINT ["/usr/bin/cudagate"]
