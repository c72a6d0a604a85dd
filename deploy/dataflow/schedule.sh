#!/usr/bin/env bash
# Publish the Flex Template, and have Cloud Scheduler launch it every night. Push IMAGE first.
# ACCOUNT needs the roles Dataflow Developer and Service Account User, and to read TEMPLATE.
set -euo pipefail
: "${PROJECT:?}" "${REGION:?}" "${IMAGE:?}" "${TEMPLATE:?a gs:// name for the template}" "${ACCOUNT:?}" "${CORPUS:?}" "${TABLES:?}"

gcloud dataflow flex-template build "$TEMPLATE" --project "$PROJECT" --image "$IMAGE" \
    --sdk-language PYTHON --metadata-file "$(dirname "$0")/metadata.json"

body=$(python3 -c '
import json, sys
template, image, corpus, tables = sys.argv[1:]
parameters = {"input": corpus, "output": tables, "prune": "true", "sdk_container_image": image}
print(json.dumps({"launchParameter": {"jobName": "tagmill", "containerSpecGcsPath": template, "parameters": parameters}}))
' "$TEMPLATE" "$IMAGE" "$CORPUS" "$TABLES")

gcloud scheduler jobs create http tagmill-nightly --project "$PROJECT" --location "$REGION" --schedule '30 2 * * *' \
    --uri "https://dataflow.googleapis.com/v1b3/projects/$PROJECT/locations/$REGION/flexTemplates:launch" \
    --headers Content-Type=application/json --message-body "$body" --oauth-service-account-email "$ACCOUNT"
