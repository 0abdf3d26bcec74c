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
# Of plotly only its script is used, and of AWS's services only S3 and those that sign in.
RUN PIP_NO_CACHE_DIR=1 bash /opt/benchyard/bootstrap/start.sh --install \
    && find "$BENCHYARD_CACHE"/*/site-* -type f \
        ! -name plotly.min.js ! -path '*/plotly/__init__.py' ! -path '*.dist-info/*' -delete \
    && find "$BENCHYARD_CACHE"/*/site-* -type d -empty -delete \
    && find "$BENCHYARD_CACHE"/*/s3-*/botocore/data -mindepth 1 -maxdepth 1 -type d \
        ! -name s3 ! -name signin ! -name sso ! -name sso-oidc ! -name sts -exec rm -r {} +
COPY entrypoints /opt/benchyard/entrypoints
COPY src /opt/benchyard/src

ENTRYPOINT ["bash", "/opt/benchyard/bootstrap/start.sh"]
