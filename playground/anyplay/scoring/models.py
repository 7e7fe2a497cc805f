"""The models that scoring uses besides the judge."""

from anyplay_adapters.protocol import Card
from anyplay_adapters.runtime.catalog import Model

LOCAL, NO_JUDGE = "local", "none"
LANGUAGE, ENTAILMENT, METER = "smollm", "bart-large-mnli", "signal meter"
VISION = "picture models"
LOCAL_MODELS = (LANGUAGE, ENTAILMENT, VISION)
HELPERS = {
    name: Model(name, adapter_class, target, {}, Card())
    for name, adapter_class, target in (
        (ENTAILMENT, "anyplay_adapters.models.entailment:Entailment", "facebook/bart-large-mnli"),
        (VISION, "anyplay_adapters.models.vision:VisionModels", ""),
        (METER, "anyplay.scoring.signal.meter:Meter", ""),
    )
}
