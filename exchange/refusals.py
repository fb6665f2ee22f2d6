"""The reasons for which a site declines a message."""

from enum import Enum


class Refusal(Enum):
    """A reason's number, and the words that follow the site's name when it is shown.

    Only the number is sent, so a refusal cannot carry anything from the site's file.
    Numbers below 100 are Flower's.
    """

    FAILED = 100, "could not do its part. Its terminal says why."
    OTHER_RELEASE = 101, "runs another release of fedscreen than the coordinator. Both need the same one."
    OTHER_DATA = 102, "has other records than when the run began. Start a new run with another out=."
    UNMASKED = 103, "does not accept masking=false. It can join again with accept_unmasked=true."
    SINGLED_OUT = 104, "refused a request that would show the totals of a site that does not share them."
    TOO_SMALL = 105, "is too small for this split: a fold or its test set has under five people. Use fewer folds."
    OUT_OF_RANGE = 106, "has a sum that is too large to be masked."
    NO_SESSION = 107, "has restarted, and needs new keys."
    UNSIGNED = 108, "did not recognise the coordinator's signature. It needs this federation's invitation."
    DECLINED = 109, "has declined this study. To go on without it, name the others with sites=."
    WRONG_SITES = 110, "refused a list of sites or keys that is not the one that it accepted."
    COUNTER_REUSED = 111, "refused a request whose counter it had already used."
    TOO_MUCH_MEMORY = 112, "does not give a study this much memory. Ask for smaller models, or a higher max_memory."
    NOT_PROPOSED = 113, "refused a request that is not part of the study that it accepted."
    UNREADABLE_FILE = 114, "cannot read its file. Its terminal says why."
    NOT_PRIVATE = 120, "takes part only in private studies. Set privacy.epsilon."
    OVER_BUDGET = 121, "has too little of its privacy budget left. Ask its manager how much, and lower privacy.epsilon."
    UNBOUNDED = 122, "refused a request that does not state how much one person can change its answer."

    def __init__(self, code: int, explanation: str) -> None:
        self.code, self.explanation = code, explanation


class Refused(Exception):
    """Raised at a site to answer the present message with a refusal."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal
