FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/arbormix && /opt/arbormix/bin/pip install --no-cache-dir "/source[s3]"

FROM python:3.12-slim
COPY --from=build /opt/arbormix /opt/arbormix
# A new named volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home arbormix \
    && install -d -o arbormix -g arbormix -m 700 /data /store /keys
USER 10001
ENV PATH=/opt/arbormix/bin:$PATH ARBORMIX_DATA_DIR=/data
EXPOSE 8750
CMD ["arbormix", "serve", "--host", "0.0.0.0"]
