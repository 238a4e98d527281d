"""Names that users and other tools rely on."""

from enum import StrEnum

LABEL = "deliver:active"
FREEZE_LABEL = "deliver:freeze"
CHECK_NAME = "verified-delivery"
POLICY_PATH = ".github/deliver.yml"

# Failed passes in a row at one gate that stop a delivery.
MAX_PASSES = 3


class Gate(StrEnum):
    CHANGE_READY = "change-ready"
    PR_OPEN = "pr-open"
    CI_GREEN = "ci-green"
    REVIEW_SATISFIED = "review-satisfied"
    MERGE = "merge"
    POST_MERGE_VERIFY = "post-merge-verify"
