"""The models that scoring uses besides the judge."""

from anyplay_adapters.catalog import Model
from anyplay_adapters.protocol import Card

LOCAL, NO_JUDGE = "local", "none"
LANGUAGE, VISION = "smollm", "smolvlm"
ENTAILMENT, MATCHER, METER = "bart-large-mnli", "siglip-base", "signal meter"
HELPERS = {
    name: Model(name, adapter_class, target, {}, Card())
    for name, adapter_class, target in (
        (ENTAILMENT, "anyplay_adapters.matchers:Entailment", "facebook/bart-large-mnli"),
        (MATCHER, "anyplay_adapters.matchers:Siglip", "google/siglip-base-patch16-224"),
        (METER, "anyplay.scoring.signal.meter:Meter", ""),
    )
}
