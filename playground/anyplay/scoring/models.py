"""The models that scoring uses besides the judge."""

from anyplay_adapters.protocol import Card
from anyplay_adapters.runtime.catalog import Model

LOCAL, NO_JUDGE = "local", "none"
LANGUAGE, ENTAILMENT, METER = "smollm", "bart-large-mnli", "signal meter"
MATCHER, ANSWERER, DETECTOR = "siglip-base", "blip-vqa-base", "detr-resnet-50"
LOCAL_MODELS = (LANGUAGE, ENTAILMENT, MATCHER, ANSWERER, DETECTOR)
HELPERS = {
    name: Model(name, adapter_class, target, {}, Card())
    for name, adapter_class, target in (
        (ENTAILMENT, "anyplay_adapters.models.entailment:Entailment", "facebook/bart-large-mnli"),
        (MATCHER, "anyplay_adapters.models.vision:Siglip", "google/siglip-base-patch16-224"),
        (ANSWERER, "anyplay_adapters.models.vision:Blip", "Salesforce/blip-vqa-base"),
        (DETECTOR, "anyplay_adapters.models.vision:Detr", "facebook/detr-resnet-50"),
        (METER, "anyplay.scoring.signal.meter:Meter", ""),
    )
}
