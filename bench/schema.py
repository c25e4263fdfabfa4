"""The tables of the generated graph. Nodes are keyed by `id`; edges run from `src` to `dst`."""

from dataclasses import dataclass, field

# Column name to a type name that SQL and Cypher both know.
Columns = dict[str, str]


@dataclass(frozen=True)
class NodeTable:
    name: str
    properties: Columns
    is_message: bool = False

    @property
    def columns(self) -> Columns:
        return {"id": "INT64"} | self.properties


@dataclass(frozen=True)
class EdgeTable:
    source: str
    label: str
    destination: str
    properties: Columns = field(default_factory=dict)
    multiplicity: str = "MANY_MANY"

    @property
    def name(self) -> str:
        return f"{self.source}_{self.label}_{self.destination}"

    @property
    def columns(self) -> Columns:
        return {"src": "INT64", "dst": "INT64"} | self.properties


CREATED = {"creationDate": "TIMESTAMP"}
ORIGIN = CREATED | {"locationIP": "STRING", "browserUsed": "STRING"}
# Several values are joined by semicolons, as in LDBC's files: the engines share no way to read a list from CSV.
CONTACT = {"email": "STRING", "speaks": "STRING"}
PERSON = {"firstName": "STRING", "lastName": "STRING", "gender": "STRING", "birthday": "DATE"} | ORIGIN | CONTACT
MESSAGE = ORIGIN | {"content": "STRING", "length": "INT64"}

NODES = (
    NodeTable("Country", {"name": "STRING"}),
    NodeTable("City", {"name": "STRING", "latitude": "DOUBLE", "longitude": "DOUBLE"}),
    NodeTable("TagClass", {"name": "STRING"}),
    NodeTable("Tag", {"name": "STRING"}),
    NodeTable("Person", PERSON),
    NodeTable("Forum", {"title": "STRING"} | CREATED),
    NodeTable("Post", MESSAGE | {"language": "STRING", "imageFile": "STRING"}, is_message=True),
    NodeTable("Comment", MESSAGE, is_message=True),
    NodeTable("University", {"name": "STRING"}),
    NodeTable("Company", {"name": "STRING"}),
)

EDGES = (
    EdgeTable("City", "IS_PART_OF", "Country", multiplicity="MANY_ONE"),
    EdgeTable("Tag", "HAS_TYPE", "TagClass", multiplicity="MANY_ONE"),
    EdgeTable("Person", "IS_LOCATED_IN", "City", multiplicity="MANY_ONE"),
    EdgeTable("Person", "KNOWS", "Person", CREATED | {"weight": "DOUBLE"}),
    EdgeTable("Person", "HAS_INTEREST", "Tag"),
    EdgeTable("Person", "LIKES", "Post", CREATED),
    EdgeTable("Person", "LIKES", "Comment", CREATED),
    EdgeTable("Forum", "HAS_MODERATOR", "Person", multiplicity="MANY_ONE"),
    EdgeTable("Forum", "HAS_MEMBER", "Person", {"joinDate": "TIMESTAMP"}),
    EdgeTable("Forum", "HAS_TAG", "Tag"),
    EdgeTable("Forum", "CONTAINER_OF", "Post", multiplicity="ONE_MANY"),
    EdgeTable("Post", "HAS_CREATOR", "Person", multiplicity="MANY_ONE"),
    EdgeTable("Post", "HAS_TAG", "Tag"),
    EdgeTable("Comment", "HAS_CREATOR", "Person", multiplicity="MANY_ONE"),
    EdgeTable("Comment", "HAS_TAG", "Tag"),
    EdgeTable("Comment", "REPLY_OF", "Post", multiplicity="MANY_ONE"),
    EdgeTable("Comment", "REPLY_OF", "Comment", multiplicity="MANY_ONE"),
    EdgeTable("TagClass", "IS_SUBCLASS_OF", "TagClass", multiplicity="MANY_ONE"),
    EdgeTable("University", "IS_LOCATED_IN", "City", multiplicity="MANY_ONE"),
    EdgeTable("Company", "IS_LOCATED_IN", "Country", multiplicity="MANY_ONE"),
    EdgeTable("Person", "STUDY_AT", "University", {"classYear": "INT64"}),
    EdgeTable("Person", "WORK_AT", "Company", {"workFrom": "INT64"}),
    EdgeTable("Post", "IS_LOCATED_IN", "Country", multiplicity="MANY_ONE"),
    EdgeTable("Comment", "IS_LOCATED_IN", "Country", multiplicity="MANY_ONE"),
)

TABLES: tuple[NodeTable | EdgeTable, ...] = (*NODES, *EDGES)
