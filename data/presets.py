"""The public data sets: their files, schemas and where to get them."""

from dataclasses import dataclass, replace
from pathlib import Path

from conf.reading import Data
from data.schema import Schema, load_schema
from runs.errors import UserError


@dataclass(frozen=True)
class PublicFile:
    """A published data file, under its publisher's name."""

    name: str
    schema: str
    source: str
    cutoff: int | None = None  # the one its label was made with, where that is not the published one
    archive: str | None = None  # its path at the UCI repository
    address: str | None = None  # of the file itself
    has_real_sites: bool = False


FILES = {
    "child": PublicFile(
        "Autism-Child-Data.arff",
        "aq10_child",
        "the UCI Machine Learning Repository, data set 419",
        7,
        "419/autistic+spectrum+disorder+screening+data+for+children.zip",
    ),
    "adolescent": PublicFile(
        "Autism-Adolescent-Data.arff",
        "aq10_adolescent",
        "the UCI Machine Learning Repository, data set 420",
        7,
        "420/autistic+spectrum+disorder+screening+data+for+adolescent.zip",
    ),
    "adult": PublicFile(
        "Autism-Adult-Data.arff",
        "aq10_adult",
        "the UCI Machine Learning Repository, data set 426",
        7,
        "426/autism+screening+adult.zip",
    ),
    "toddler": PublicFile(
        "Toddler Autism dataset July 2018.csv",
        "qchat10",
        "https://www.kaggle.com/datasets/fabdelja/autism-screening-for-toddlers",
        4,
    ),
    "saudi": PublicFile(
        "Autism Spectrum Disorder Screening Data for Toddlers in Saudi Arabia Data Set.csv",
        "qchat10",
        "https://www.kaggle.com/datasets/asdpredictioninsaudi/asd-screening-data-for-toddlers-in-saudi-arabia",
        4,
    ),
    "polish": PublicFile("QCHAT_dataset2 mendeley.sav", "polish", "https://doi.org/10.17632/tmpkt2mfkg.2"),
    "waldren": PublicFile(
        "Waldren_Cortex_Study2.xlsx",
        "waldren",
        "https://github.com/Lucy-Wal/Autism_ADHD_Adults",
        address="https://raw.githubusercontent.com/Lucy-Wal/Autism_ADHD_Adults/"
        "122db6df4e7e935ef1efd3abd3aa36f178d8856d/Data/Waldren_Cortex_Study2.xlsx",
    ),
    "ist": PublicFile("IST_baseline.csv", "ist", "https://doi.org/10.7488/ds/104", has_real_sites=True),
}
FILES["polish25"] = replace(FILES["polish"], schema="polish25")

CITATIONS = {
    FILES[part].name: citation
    for part, citation in {
        "child": "Thabtah 2017, UCI Machine Learning Repository, data set 419, doi:10.24432/C5659W",
        "adolescent": "Thabtah, UCI Machine Learning Repository, data set 420",
        "adult": "Thabtah, UCI Machine Learning Repository, data set 426",
        "toddler": f"Thabtah 2018, {FILES['toddler'].source}",
        "saudi": FILES["saudi"].source,
        "polish": "Niedźwiecka, Pisula and Domasiewicz 2020, doi:10.17632/tmpkt2mfkg.2",
        "waldren": f"Waldren et al. 2024, Cortex, {FILES['waldren'].source}",
        "ist": "the International Stroke Trial; Sandercock, Niewada and Członkowska 2011, doi:10.7488/ds/104",
    }.items()
}

PRESETS = {name: [name] for name in FILES} | {
    "merged_toddler": ["toddler", "saudi"],
    "merged": ["child", "toddler", "saudi"],
}


def parts_of(preset: str) -> list[str]:
    if preset not in PRESETS:
        raise UserError(f"There is no preset {preset}. The presets are {', '.join(PRESETS)}.")
    return PRESETS[preset]


def citations(name: str) -> list[str]:
    """Whom to credit for the data of this name. There is nobody unless it is a preset."""
    return [CITATIONS[FILES[part].name] for part in PRESETS.get(name, [])]


def file_schema(part: str) -> Schema:
    file = FILES[part]
    schema = load_schema(file.schema)
    if schema.score is None or file.cutoff is None:
        return schema
    return replace(schema, score=replace(schema.score, cutoff=file.cutoff))


def schema_of(data: Data) -> Schema:
    if data.name == "demo":
        schema = load_schema("qchat10")
        return replace(schema, synthetic=True, label=replace(schema.label, meaning="a synthetic diagnosis"))
    if data.name == "file":
        if data.schema is None:
            raise UserError("A file needs a schema, such as data.schema=qchat10. data.check drafts one.")
        return load_schema(data.schema)
    return load_schema("merged") if data.name == "merged" else file_schema(parts_of(data.name)[0])


def has_real_sites(data: Data) -> bool:
    """Whether a site column or several files, if this data has them, are sites that a study should keep."""
    return data.name == "file" or (data.name in FILES and FILES[data.name].has_real_sites)


def how_to_get(part: str, root: str) -> str:
    file = FILES[part]
    if file.archive or file.address:
        return f"Get it with: python -m data.fetch data={part} data.root={root}"
    return f"Download it from {file.source} and save it as {Path(root) / file.name}"


def locate(part: str, root: str) -> Path:
    path = Path(root) / FILES[part].name
    if not path.is_file():
        raise UserError(
            f"The {part} file is not in {root} (set the folder with data.root or FEDSCREEN_DATA). "
            + how_to_get(part, root)
        )
    return path
