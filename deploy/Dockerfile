# From the root of the checkout: docker build -f deploy/Dockerfile -t hop .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV GOTOOLCHAIN=auto CGO_ENABLED=0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X hop/internal/platform/version.release=$VERSION" -o /out/hop . \
 && mkdir -m 700 -p /out/root/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/hop /usr/local/bin/hop
# A new volume takes its owner from this directory.
COPY --from=build --chown=65532:65532 /out/root/ /
USER 65532:65532
ENV HOP_DATA=/data HOP_LISTEN=:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["/usr/local/bin/hop", "health"]
ENTRYPOINT ["/usr/local/bin/hop"]
CMD ["serve"]
