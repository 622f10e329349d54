FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY tools/install-toolchain /
RUN /install-toolchain /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH
COPY . /sayso
RUN make -C /sayso deb

FROM debian:12-slim
RUN --mount=from=build,source=/sayso/dist,target=/dist \
    apt-get update && apt-get install -y --no-install-recommends /dist/*.deb && \
    rm -rf /var/lib/apt/lists/* && useradd --create-home sayso && \
    install -d -o sayso /home/sayso/.cache
USER sayso
VOLUME /home/sayso/.cache
EXPOSE 5000
# Beyond loopback the server asks for SAYSO_API_KEY.
ENV SAYSO_HOST=0.0.0.0
ENTRYPOINT ["sayso"]
CMD ["serve"]
