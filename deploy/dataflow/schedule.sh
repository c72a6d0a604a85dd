#!/usr/bin/env bash
# Publish the Flex Template, and have Cloud Scheduler launch it every night.
# IMAGE is built from deploy/Dockerfile.cpu, and pushed. A launch has 12 minutes to pull it and to plan.
# For workers with GPUs, also set GPU_IMAGE, built from deploy/Dockerfile. The launcher never pulls that one.
# ACCOUNT needs the roles Dataflow Developer and Service Account User, and to read TEMPLATE.
set -euo pipefail
: "${PROJECT:?}" "${REGION:?}" "${IMAGE:?}" "${TEMPLATE:?a gs:// name for the template}" "${ACCOUNT:?}" "${CORPUS:?}" "${TABLES:?}"

gcloud dataflow flex-template build "$TEMPLATE" --project "$PROJECT" --image "$IMAGE" \
    --sdk-language PYTHON --metadata-file "$(dirname "$0")/metadata.json"

body=$(python3 -c '
import json, sys
template, image, gpu_image, corpus, tables = sys.argv[1:]
parameters = {"input": corpus, "output": tables, "sdk_container_image": gpu_image or image}
if gpu_image:
    parameters["device"] = "cuda"
environment = {"launcherMachineType": "e2-standard-4"}  # More cores pull the image sooner.
launch = {"jobName": "tagmill", "containerSpecGcsPath": template, "parameters": parameters, "environment": environment}
print(json.dumps({"launchParameter": launch}))
' "$TEMPLATE" "$IMAGE" "${GPU_IMAGE:-}" "$CORPUS" "$TABLES")

gcloud scheduler jobs create http tagmill-nightly --project "$PROJECT" --location "$REGION" --schedule '30 2 * * *' \
    --uri "https://dataflow.googleapis.com/v1b3/projects/$PROJECT/locations/$REGION/flexTemplates:launch" \
    --headers Content-Type=application/json --message-body "$body" --oauth-service-account-email "$ACCOUNT"
