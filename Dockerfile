FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --profile dist --locked --bin gpuspend

# It has the C library and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/dist/gpuspend /usr/local/bin/gpuspend
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/gpuspend"]
CMD ["--help"]
