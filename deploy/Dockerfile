# One image for Dataflow's workers, with or without GPUs, and for the Flex Template's launcher.
# From the clone's root: docker build -f deploy/Dockerfile -t IMAGE .
ARG BEAM=2.78.0
FROM apache/beam_python3.11_sdk:${BEAM} AS beam
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base AS launcher

FROM python:3.11-slim
ARG BEAM
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/

# torch's wheel holds the CUDA libraries. Dataflow mounts the driver under /usr/local/nvidia.
COPY . /tagmill
RUN pip install --no-cache-dir "apache-beam[gcp]==${BEAM}" '/tagmill[gcp,s3]'
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/tagmill/deploy/dataflow/launch.py

ENTRYPOINT ["/opt/apache/beam/boot"]
