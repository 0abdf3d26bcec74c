# The actions' entrypoints in an image: `docker run IMAGE record`, with inputs as INPUT_* variables.
# No USER or WORKDIR: GitHub runs a container action as root, in the workspace.
FROM python:3.13-slim-bookworm

# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*

ENV BENCHYARD_CONTAINER=1
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV BENCHYARD_CACHE=/opt/benchyard/cache
COPY requirements /opt/benchyard/requirements
COPY bootstrap /opt/benchyard/bootstrap
RUN bash /opt/benchyard/bootstrap/start.sh --install
COPY entrypoints /opt/benchyard/entrypoints
COPY src /opt/benchyard/src

ENTRYPOINT ["bash", "/opt/benchyard/bootstrap/start.sh"]
