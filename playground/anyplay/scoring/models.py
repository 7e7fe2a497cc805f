"""The models that scoring uses besides the judge."""

from anyplay_adapters.protocol import Card
from anyplay_adapters.runtime.catalog import Model

LOCAL, NO_JUDGE = "local", "none"
LANGUAGE, VISION = "smollm", "smolvlm"
ENTAILMENT, MATCHER, METER = "bart-large-mnli", "siglip-base", "signal meter"
HELPERS = {
    name: Model(name, adapter_class, target, {}, Card())
    for name, adapter_class, target in (
        (ENTAILMENT, "anyplay_adapters.models.matchers:Entailment", "facebook/bart-large-mnli"),
        (MATCHER, "anyplay_adapters.models.matchers:Siglip", "google/siglip-base-patch16-224"),
        (METER, "anyplay.scoring.signal.meter:Meter", ""),
    )
}
