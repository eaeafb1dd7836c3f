"""JSON formats that are recognised only to name them in an error."""

from graph_ner.corpora.readers.records.annotation_schema import Record
from graph_ner.errors import GraphNerError

_DEFAULT_ADVICE = 'Convert it to records such as {"text": "Ada left", "entities": [[0, 3, "PER"]]}'


def check_supported_format(record: Record) -> None:
    """Raise `GraphNerError` if `record` belongs to a known format that has no reader."""
    if name := _identify_format(record):
        advice = {
            "spaCy 2 training JSON": "Convert it: python -m spacy convert FILE OUTPUT_DIRECTORY",
            "BioC JSON": "Export it as PubTator or brat",
            "UIMA CAS JSON": "Export it as WebAnno TSV 3 or CoNLL",
        }.get(name, _DEFAULT_ADVICE)
        raise GraphNerError(f"this is {name}, which is not supported. {advice}")


def _identify_format(record: Record) -> str | None:
    match record:
        case {"paragraphs": [{"sentences": _}, *_]}:
            return "spaCy 2 training JSON"
        case {"passages": list(), "entities": list()}:
            return "BigBio's knowledge-base schema"
        case (
            {"documents": [{"passages": _}, *_]}
            | {"passages": [{"offset": _}, *_]}
            | {"PubTator3": _}
        ):
            return "BioC JSON"
        case {"%FEATURE_STRUCTURES": _} | {"_views": _} | {"_referenced_fss": _}:
            return "UIMA CAS JSON"
        case {"source": _} | {"source-ref": _} if any(key.endswith("-metadata") for key in record):
            return "a SageMaker Ground Truth manifest"
        case {"vertexSet": _}:
            return "DocRED"
        case {"subj_start": _, "obj_start": _}:
            return "TACRED"
        case {"denotations": list()}:
            return "PubAnnotation JSON"
        case {"content": str(), "annotation": [{"points": _}, *_]}:
            return "a Dataturks export"
        case {"textSegmentAnnotations": _} | {"text_snippet": _}:
            return "a Google Vertex AI or AutoML export"
        case {"projectFileVersion": _, "assets": _}:
            return "an Azure AI Language project"
        case {"data_row": _, "projects": _}:
            return "a Labelbox export"
        case {"rasa_nlu_data": _}:
            return "Rasa NLU JSON"
        case {"classes": list(), "annotations": list()} if "text" not in record:
            return "an NER Annotator export"
        case {"sentence": list(), "ner": [{"index": _}, *_]}:
            return "W2NER's format"
        case {"sentences": [list(), *_], "ners": list()}:
            return "biaffine-ner's format"
        case {"sentences": [{"named_entities": _}, *_]}:
            return "the document schema of conll2012_ontonotesv5"
    return None
