"""A seeded, skewed social network with the shape and proportions of LDBC SNB."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.draw import DAY_MS, Draw, Flags, Floats, Ints, as_text, concatenate, sparse_keys, zipf

# These do not grow with the scale.
COUNTRIES, CITIES, TAG_CLASSES, TAGS = 111, 1_343, 71, 16_080
UNIVERSITIES, COMPANIES = 6_380, 1_575
# Rows at scale 1.
PERSONS, FORUMS, POSTS = 10_000, 90_000, 1_000_000
COMMENTS_BY_DEPTH = (950_000, 570_000, 260_000, 120_000)

START_MS = int(np.datetime64("2010-01-01", "ms").astype(np.int64))
END_MS = int(np.datetime64("2013-01-01", "ms").astype(np.int64))

# The values that queries name. Each list runs from common to rare.
COUNTRY_NAMES = ("India", "China", "Brazil", "Germany", "Mexico", "Japan", "Nigeria", "France", "Kenya", "Peru")
TAG_CLASS_NAMES = ("Music", "Sport", "Politics", "Film", "Science", "Travel")
COMMON_WORDS = ("the", "of", "and", "about", "was", "in", "with", "new", "world", "album", "city", "season", "war")
SHORT_REPLIES = ("ok", "thanks", "yes", "no", "great", "LOL", "maybe", "I see", "cool", "no way!", "right", "fine")
BROWSERS = ("Firefox", "Chrome", "Internet Explorer", "Safari", "Opera")
LANGUAGES = ("en", "zh", "es", "hi", "pt", "de", "ar", "fr", "ja", "ru")
MAIL_HOSTS = ("@example.com", "@example.org", "@example.net")


@dataclass(frozen=True)
class Messages:
    """What replies and likes need to know about the messages they refer to."""

    created: Ints
    creator: Ints
    popularity: Floats
    tagged: Ints
    tags: Ints


def timestamps(milliseconds: Ints) -> pa.Array:
    return pa.array(milliseconds * 1000, pa.timestamp("us"))


def distinct_pairs(sources: Ints, targets: Ints) -> tuple[Ints, Ints]:
    packed = np.unique(sources << 32 | targets)
    return packed >> 32, packed & 0xFFFFFFFF


class Network:
    """Builds `tables`, named as in the schema. Nodes are row numbers until a table is added."""

    def __init__(self, scale: float, seed: int) -> None:
        self.tables: dict[str, pa.Table] = {}
        self._scale = scale
        self._draw = Draw(seed)
        self._rng = self._draw.rng
        self._keys: dict[str, Ints] = {}
        self._creators: dict[str, Ints] = {}
        self._vocabulary = self._draw.words(20_000, COMMON_WORDS)
        self._add_places()
        self._add_tags()
        self._add_persons()
        self._add_friendships()
        self._add_forums()
        self._add_comments(self._add_posts())
        self._add_class_hierarchy()
        self._add_careers()
        self._add_contacts()
        self._add_message_places()

    def _scaled(self, count: int) -> int:
        return max(round(count * self._scale), 10)

    def _add_nodes(self, label: str, **properties: pa.Array) -> None:
        rows = pa.table(properties)
        self._keys[label] = sparse_keys(1 + sum(map(len, self._keys.values())), len(rows))
        self.tables[label] = rows.add_column(0, "id", pa.array(self._keys[label]))

    def _add_edges(self, name: str, sources: Ints, targets: Ints, **properties: pa.Array) -> None:
        source, *_, target = name.split("_")
        rows = pa.table({"src": self._keys[source][sources], "dst": self._keys[target][targets]} | properties)
        self.tables[name] = rows.take(self._rng.permutation(len(rows)))

    def _add_to_one(self, name: str, targets: Ints) -> None:
        self._add_edges(name, np.arange(len(targets)), targets)

    def _any_time_after(self, times: Ints) -> Ints:
        remaining = np.maximum(END_MS - times, DAY_MS)
        return times + (remaining * self._rng.beta(1, 3, len(times))).astype(np.int64)

    def _some_tags(self, count: int) -> Ints:
        return self._draw.rows(self._tag_popularity, count)

    def _some_persons(self, count: int) -> Ints:
        return self._draw.rows(self._activity, count)

    def _mostly_friends(self, of: Ints, share: float) -> Ints:
        return self._draw.neighbors(*self._friends, of, share, self._some_persons(len(of)))

    def _add_places(self) -> None:
        self._add_nodes("Country", name=pa.array(self._draw.names(COUNTRIES, COUNTRY_NAMES)))
        self._add_nodes(
            "City",
            name=pa.array(self._draw.names(CITIES)),
            latitude=pa.array(self._rng.uniform(-55, 70, CITIES).round(4)),
            longitude=pa.array(self._rng.uniform(-180, 180, CITIES).round(4)),
        )
        self._country_of_city = self._draw.rows(zipf(COUNTRIES, 0.9), CITIES)
        self._add_to_one("City_IS_PART_OF_Country", self._country_of_city)

    def _add_tags(self) -> None:
        self._add_nodes("TagClass", name=pa.array(self._draw.names(TAG_CLASSES, TAG_CLASS_NAMES)))
        self._add_nodes("Tag", name=pa.array(self._draw.names(TAGS)))
        self._add_to_one("Tag_HAS_TYPE_TagClass", self._draw.rows(zipf(TAG_CLASSES, 1.0), TAGS))
        self._tag_popularity = self._rng.permutation(zipf(TAGS, 0.8))

    def _add_persons(self) -> None:
        draw, count = self._draw, self._scaled(PERSONS)
        self._activity = draw.heavy_tail(count, 2.5, 25)
        self._joined = self._rng.integers(START_MS, END_MS - 365 * DAY_MS, count)
        self._city = draw.rows(draw.heavy_tail(CITIES, 3, 15), count)
        self._add_nodes(
            "Person",
            firstName=draw.values(draw.names(2_000), 0.8, count),
            lastName=draw.values(draw.names(5_000), 0.7, count),
            gender=draw.values(("female", "male"), 0, count),
            birthday=pa.array(np.datetime64("1970-01-01") + self._rng.integers(25 * 365, size=count)),
            creationDate=timestamps(self._joined),
            locationIP=draw.addresses(count),
            browserUsed=draw.values(BROWSERS, 1.0, count),
        )
        self._add_to_one("Person_IS_LOCATED_IN_City", self._city)
        fans = draw.rows(draw.heavy_tail(count, 6, 4), 23 * count)
        self._interests = distinct_pairs(fans, self._some_tags(len(fans)))
        self._add_edges("Person_HAS_INTEREST_Tag", *self._interests)

    def _add_friendships(self) -> None:
        """Most friends are close by when everyone is lined up by country and city, which closes triangles."""
        count = len(self._activity)
        line = np.lexsort((self._city, self._country_of_city[self._city]))
        # A person's stretch of the line is as long as their activity, so hubs stay hubs at both ends of an edge.
        ends = self._activity[line].cumsum()
        here = self._rng.uniform(0, ends[-1], 22 * count)
        there = (here + self._rng.laplace(0, 60, len(here))) % ends[-1]
        one, other = line[np.searchsorted(ends, here)], line[np.searchsorted(ends, there)]
        other = np.where(self._draw.chance(0.65, len(one)), other, self._some_persons(len(one)))
        low, high = distinct_pairs(np.minimum(one, other)[one != other], np.maximum(one, other)[one != other])
        flipped = self._draw.chance(0.5, len(low))
        self._add_edges(
            "Person_KNOWS_Person",
            np.where(flipped, high, low),
            np.where(flipped, low, high),
            creationDate=timestamps(self._any_time_after(np.maximum(self._joined[low], self._joined[high]))),
            weight=pa.array(self._rng.beta(2, 5, len(low)).round(4)),
        )
        self._friends = np.concatenate([low, high]), np.concatenate([high, low])

    def _add_forums(self) -> None:
        draw, count = self._draw, self._scaled(FORUMS)
        self._moderator = self._some_persons(count)
        self._forum_created = self._any_time_after(self._joined[self._moderator])
        self._forum_size = draw.heavy_tail(count, 2.5, 60)
        kind = draw.values(("Album of ", "Group for ", "Wall of "), 1.5, count)
        self._add_nodes(
            "Forum",
            title=concatenate(kind, draw.sentences(self._vocabulary, self._rng.integers(2, 5, count))),
            creationDate=timestamps(self._forum_created),
        )
        self._add_to_one("Forum_HAS_MODERATOR_Person", self._moderator)

        forums = draw.rows(self._forum_size, 21 * count)
        forums, members = self._members = distinct_pairs(forums, self._mostly_friends(self._moderator[forums], 0.6))
        joined = self._any_time_after(np.maximum(self._forum_created[forums], self._joined[members]))
        self._add_edges("Forum_HAS_MEMBER_Person", forums, members, joinDate=timestamps(joined))

        forums = self._rng.integers(count, size=7 * count // 2)
        topics = draw.neighbors(*self._interests, self._moderator[forums], 0.7, self._some_tags(len(forums)))
        self._forum_tags = distinct_pairs(forums, topics)
        self._add_edges("Forum_HAS_TAG_Tag", *self._forum_tags)

    def _message_properties(self, created: Ints, creator: Ints, content: pa.Array) -> dict[str, pa.Array]:
        count = len(creator)
        authors = self.tables["Person"].select(["locationIP", "browserUsed"]).take(creator)
        at_home = self._draw.chance(0.9, count)
        return {
            "creationDate": timestamps(created),
            "locationIP": pc.if_else(at_home, authors["locationIP"], self._draw.addresses(count)),
            "browserUsed": pc.if_else(at_home, authors["browserUsed"], self._draw.values(BROWSERS, 1.0, count)),
            "content": content,
            "length": pc.utf8_length(content).fill_null(0).cast(pa.int64()),
        }

    def _text(self, present: Flags, otherwise: pa.Array | None) -> pa.Array:
        word_counts = (6 + 12 * self._draw.heavy_tail(len(present), 4, 6)).astype(np.int64) * present
        return pc.if_else(present, self._draw.sentences(self._vocabulary, word_counts), otherwise)

    def _add_reactions(self, label: str, messages: Messages, likes_each: float) -> None:
        self._creators[label] = messages.creator
        self._add_to_one(f"{label}_HAS_CREATOR_Person", messages.creator)
        self._add_edges(f"{label}_HAS_TAG_Tag", messages.tagged, messages.tags)
        liked = self._draw.rows(messages.popularity, round(likes_each * len(messages.creator)))
        fans, liked = distinct_pairs(self._mostly_friends(messages.creator[liked], 0.5), liked)
        when = self._draw.soon_after(np.maximum(messages.created[liked], self._joined[fans]), 3)
        self._add_edges(f"Person_LIKES_{label}", fans, liked, creationDate=timestamps(when))

    def _add_posts(self) -> Messages:
        draw, count = self._draw, self._scaled(POSTS)
        forum = draw.rows(np.sqrt(self._forum_size) * draw.heavy_tail(len(self._forum_size), 3, 20), count)
        creator = draw.neighbors(*self._members, forum, 0.5, self._moderator[forum])
        created = self._any_time_after(np.maximum(self._forum_created[forum], self._joined[creator]))
        has_text = draw.chance(0.4, count)
        self._add_nodes(
            "Post",
            **self._message_properties(created, creator, self._text(has_text, None)),
            language=pc.if_else(has_text, draw.values(LANGUAGES, 1.2, count), None),
            imageFile=pc.if_else(has_text, None, concatenate("photo", as_text(self._rng.permutation(count)), ".jpg")),
        )
        self._add_edges("Forum_CONTAINER_OF_Post", forum, np.arange(count))
        tagged = draw.rows(np.where(has_text, 1.2, 0.2), 8 * count // 10)
        tags = draw.neighbors(*self._forum_tags, forum[tagged], 0.6, self._some_tags(len(tagged)))
        posts = Messages(created, creator, draw.heavy_tail(count, 2.2, 150), *distinct_pairs(tagged, tags))
        self._add_reactions("Post", posts, 0.8)
        return posts

    def _replies(self, to: Messages, parent: Ints) -> Messages:
        draw, count = self._draw, len(parent)
        creator = self._mostly_friends(to.creator[parent], 0.7)
        created = draw.soon_after(np.maximum(to.created[parent], self._joined[creator]), 0.5)
        tagged = draw.rows(draw.heavy_tail(count, 5, 6), 13 * count // 10)
        tags = draw.neighbors(to.tagged, to.tags, parent[tagged], 0.4, self._some_tags(len(tagged)))
        return Messages(created, creator, draw.heavy_tail(count, 2.2, 150), *distinct_pairs(tagged, tags))

    def _add_comments(self, posts: Messages) -> None:
        levels, parents = [posts], []
        for size in COMMENTS_BY_DEPTH:
            parents.append(self._draw.rows(levels[-1].popularity, self._scaled(size)))
            levels.append(self._replies(levels[-1], parents[-1]))
        levels = levels[1:]

        # Deal the depths out over the table, so that a row's position says nothing about it.
        sizes = np.cumsum([len(parent) for parent in parents])
        order = self._rng.permutation(sizes[-1])
        rows = np.split(np.argsort(order), sizes[:-1])
        comments = Messages(
            np.concatenate([level.created for level in levels])[order],
            np.concatenate([level.creator for level in levels])[order],
            np.concatenate([level.popularity for level in levels])[order],
            np.concatenate([row[level.tagged] for row, level in zip(rows, levels, strict=True)]),
            np.concatenate([level.tags for level in levels]),
        )
        content = self._text(self._draw.chance(0.35, len(order)), self._draw.values(SHORT_REPLIES, 0.5, len(order)))
        self._add_nodes("Comment", **self._message_properties(comments.created, comments.creator, content))
        self._add_edges("Comment_REPLY_OF_Post", rows[0], parents[0])
        replied_to = [row[parent] for row, parent in zip(rows[:-1], parents[1:], strict=True)]
        self._add_edges("Comment_REPLY_OF_Comment", np.concatenate(rows[1:]), np.concatenate(replied_to))
        self._add_reactions("Comment", comments, 0.7)

    def _add_class_hierarchy(self) -> None:
        """A tree in which a parent comes after its children, so the classes with the most tags are near the leaves."""
        children = np.arange(TAG_CLASSES - 1)
        self._add_to_one("TagClass_IS_SUBCLASS_OF_TagClass", self._rng.integers(children + 1, TAG_CLASSES))

    def _add_careers(self) -> None:
        """Most people study in their own city and work in their own country."""
        draw, count = self._draw, len(self._city)
        self._add_nodes("University", name=concatenate("University of ", pa.array(draw.names(UNIVERSITIES))))
        self._add_nodes("Company", name=concatenate(pa.array(draw.names(COMPANIES)), " Ltd"))
        campus = self._rng.integers(CITIES, size=UNIVERSITIES)
        seat = self._country_of_city[self._rng.integers(CITIES, size=COMPANIES)]
        self._add_to_one("University_IS_LOCATED_IN_City", campus)
        self._add_to_one("Company_IS_LOCATED_IN_Country", seat)

        def mostly_local(places: Ints, homes: Ints) -> Ints:
            anywhere = self._rng.integers(len(places), size=len(homes))
            return draw.neighbors(places, np.arange(len(places)), homes, 0.9, anywhere)

        graduated = pc.year(self.tables["Person"]["birthday"]).to_numpy() + self._rng.integers(18, 25, count)
        students = np.flatnonzero(draw.chance(0.8, count))
        universities = mostly_local(campus, self._city[students])
        self._add_edges("Person_STUDY_AT_University", students, universities, classYear=pa.array(graduated[students]))
        staff = self._rng.integers(count, size=22 * count // 10)
        staff, companies = distinct_pairs(staff, mostly_local(seat, self._country_of_city[self._city[staff]]))
        since = graduated[staff] + self._rng.integers(5, size=len(staff))
        self._add_edges("Person_WORK_AT_Company", staff, companies, workFrom=pa.array(since))

    def _add_contacts(self) -> None:
        draw, persons = self._draw, self.tables["Person"]
        count = len(persons)

        def one_or_two(first: pa.Array, second: pa.Array) -> pa.Array:
            both = pc.and_(draw.chance(0.6, count), pc.not_equal(first, second))
            return pc.if_else(both, concatenate(first, ";", second), first)

        account = concatenate(persons["firstName"].combine_chunks(), as_text(np.arange(count)))
        email = one_or_two(*(concatenate(account, draw.values(MAIL_HOSTS, 1.0, count)) for _ in range(2)))
        speaks = one_or_two(*(draw.values(LANGUAGES, 1.2, count) for _ in range(2)))
        self.tables["Person"] = persons.append_column("email", email).append_column("speaks", speaks)

    def _add_message_places(self) -> None:
        """One message in twenty is written on a journey."""
        home = self._country_of_city[self._city]
        for label, creator in self._creators.items():
            visited = home[self._rng.integers(len(home), size=len(creator))]
            travelling = self._draw.chance(0.05, len(creator))
            self._add_to_one(f"{label}_IS_LOCATED_IN_Country", np.where(travelling, visited, home[creator]))
