"""Random procedures in the shapes of the usual algorithms, which fast paths take, and near misses of those."""

from random_procedures import ARROWS, EDGE_LABELS, NODE_LABELS


class Variations:
    def __init__(self, rng):
        self.rng = rng
        self.oddness = rng.choice([0, 0.08, 0.08, 0.25])

    def any(self, *choices):
        return self.rng.choice(choices)

    def usually(self, usual, *odd):
        return self.rng.choice(odd) if self.rng.random() < self.oddness else usual

    def hop(self):
        source, target = (self.usually(self.any("", ":N"), *NODE_LABELS) for _ in range(2))
        edge = self.any(*ARROWS).format("e" + self.usually(self.any("", ":E"), *EDGE_LABELS))
        return f"MATCH (s{source}){edge}(t{target})"

    def where(self, *conditions):
        extra = ["e.k > 2", "e.w <> 1", "t.k < 4", "s.x > 0", "s.k <> t.k", "s <> t", "t IN seen", "NOT t IN seen"]
        kept = [each for each in (*conditions, self.usually("", *extra)) if each]
        if self.any(True, False, False):
            self.rng.shuffle(kept)
        return f" WHERE {self.usually(' AND ', ' AND ', ' AND ', ' OR ').join(kept)}" if kept else ""

    def also(self):
        """More for PER PATH to do."""
        more = ["SET t.@other += 1", "SET s.@other += e.k", "SET @tally += 1", "SET @tally += t.k", "SET @more += true"]
        return self.usually("", *more, "IF e.k > 4 THEN { SET t.@other += s.k }")

    def after(self):
        return self.usually("", "PER NODE (t) { SET t.@other += 1 }", "PER NODE (s) { SET @tally += 1 }")

    def finals(self):
        odd = ["SET front = s", "SET front |= t", "SET front = t SET seen |= t", "SET seen = s SET front = t"]
        return f"FINALLY {{ {self.usually('SET front = t', *odd)} }}"

    def start(self):
        return self.any("v.id = 1", "v.id = 0", "v.id % 9 = 1", "v.id % 2 = 0")


def search(vary):
    """Breadth first."""
    name, start, unseen = vary.any(
        ("MinAgg", 1000, vary.any("t.@a > level", "t.@a = 1000", "level < t.@a")),
        ("MaxAgg", -1, vary.any("t.@a < 0", "t.@a = -1")),
        ("SumAgg", 0, "t.@a = 0"),
    )
    value = vary.usually(vary.any("level", "s.@a + 1"), "s.id", "level + e.k", "t.k", "level - t.k", "s.x")
    seen = int(name == "SumAgg")
    return (
        f"NODE VALUE a {name}<INT64> = {start}",
        f"MATCH (v) WHERE {vary.start()} PER NODE (v) {{ SET v.@a = {seen} }} FINALLY {{ SET front = v }}",
        f"{vary.hop()}{vary.where(vary.usually('s IN front', 't IN front', ''), vary.usually(unseen, '', 's.@a < 3'))}",
        f"PER PATH {{ SET {vary.usually('t', 's')}.@a += {value} {vary.also()} }} {vary.after()} {vary.finals()}",
    )


def relax(vary):
    """Shortest paths, and the spreading of the least label."""
    of, (name, better, far) = (
        vary.any("INT64", "DOUBLE"),
        vary.any(*[("MinAgg", "<", 9999)] * 3, ("MaxAgg", ">", -9999)),
    )
    greatest = "9223372036854775807" if of == "INT64" else "1.7976931348623157e308"
    far = vary.any(far, greatest if far > 0 else f"-{greatest}")
    weight = vary.any("", " + 1", " + e.k", " + e[$weight]", *([" + e.c"] * 3 if of == "DOUBLE" else []))
    weight = vary.usually(
        weight, " + e.k * level", " + e.k * $number", " + coalesce(e.w, @tally)", " * e.k", " + level"
    )
    offer = vary.usually(f"s.@a{weight}", "s.@a + e.w", "s.@a - e.k", "s.@a * e.k % 7", "s.@a + t.k", "e.k + s.@a")
    flipped = f"t.@a {'>' if better == '<' else '<'} {offer}"
    test = vary.usually(vary.any(f"{offer} {better} t.@a", flipped), f"{offer} {better}= t.@a", f"{offer} <> t.@a")
    test = vary.usually(test, f"s.@a {better} t.@a", f"t.@a {better} {offer}", f"{offer} {better} t.@other")
    update = f"SET t.@a += {vary.usually(offer, f'{offer} + 1', 's.@a')} {vary.also()}"
    first = vary.any(f"WHERE {vary.start()} PER NODE (v) {{ SET v.@a = 0 }}", "PER NODE (v) { SET v.@a = v.id }")
    in_where = vary.any(True, True, True, False)
    return (
        f"NODE VALUE a {vary.usually(name, 'SumAgg', 'MaxAgg')}<{of}> = {far}",
        f"MATCH (v) {first} FINALLY {{ SET front = v }}",
        f"{vary.hop()}{vary.where(vary.usually('s IN front', ''), test if in_where else '')}",
        f"PER PATH {{ {update if in_where else f'IF {test} THEN {{ {update} }}'} }} {vary.after()} {vary.finals()}",
    )


def gather(vary):
    """PageRank, degrees and other sums over all edges."""
    of, name = vary.any("INT64", "DOUBLE", "DOUBLE"), vary.usually("SumAgg", "MinAgg", "MaxAgg")
    one, other = vary.any("st", "st", "ts")
    shares = [f"{one}.@b", f"{one}.@b / {one}.@links", f"{one}.@b * e.k", "1", "e.k"]
    shares += [f"{one}.@b * e.c / {one}.@links", f"0.5 * {one}.@b", "e.c"] if of == "DOUBLE" else []
    odd = [f"{one}.x", "e.w", f"{other}.@b", f"{one}.@a", f"{one}.@b + {other}.k", f"{one}.@b / {one}.k"]
    share, hop = vary.usually(vary.any(*shares), *odd), vary.hop()
    scaled = "0.25 + 0.5 * v.@a" if of == "DOUBLE" else "v.@a % 13"
    return (
        f"NODE VALUE a {name}<{of}> = 0 NODE VALUE b SumAgg<{of}> = 1 NODE VALUE links SumAgg<INT64> = 0",
        f"{hop} PER PATH {{ SET {one}.@links += 1 }} MATCH (v) FINALLY {{ SET front = v }}",
        f"{hop}{vary.where(f'{one}.k <> 0' if share.endswith(f'/ {one}.k') else '')}",
        f"PER PATH {{ SET {other}.@a += {share} {vary.also()} }} {vary.after()}",
        f"MATCH (v) WHERE level < rounds PER NODE (v) {{ SET v.@b = {scaled} SET v.@a = {vary.usually('0', 'v.k')} }}",
    )


def vote(vary):
    """Label propagation."""
    weight = vary.usually("1", "e.k", "e.w")
    return (
        f"NODE VALUE a MinAgg<INT64> = 0 NODE VALUE votes MapAgg<INT64, {vary.usually('SumAgg', 'MaxAgg')}<INT64>>",
        "MATCH (v) PER NODE (v) { SET v.@a = v.id } FINALLY { SET front = v }",
        f"{vary.hop()}{vary.where()}",
        f"PER PATH {{ SET t.@votes += TUPLE({vary.usually('s.@a', 's.x', 'e.k')}, {weight}) {vary.also()} }}",
        "PER NODE (t) { SET t.@a = coalesce(t.@votes.top_key(), t.@a)",
        vary.usually("SET t.@votes.clear()", "", "SET t.@other += t.@votes.size() SET t.@votes.clear()") + " }",
    )


def reach(vary):
    """Marks, with a flag or with a set alone."""
    name, mark, unseen = vary.any(("OrAgg = false", "true", "NOT t.@a"), ("AndAgg = true", "false", "t.@a"))
    mark = vary.usually(mark, "s.@a", "e.k > 3", "s.x > 1")
    marking = vary.any(f"PER PATH {{ SET t.@a += {mark} {vary.also()} }}", "PER NODE (t) { SET t.@other += level }", "")
    return (
        f"NODE VALUE a {name}",
        f"MATCH (v) WHERE {vary.start()} FINALLY {{ SET front = v SET seen = v }}",
        f"{vary.hop()}{vary.where('s IN front', unseen if 'PATH' in marking else 'NOT t IN seen')}",
        f"{marking} FINALLY {{ SET front = t SET seen |= t }}",
    )


def messages(vary):
    """Several at once, under conditions that keep some of them from failing."""
    one, other = vary.any("st", "st", "ts")
    sent = [f"{one}.@a", f"{one}.id", "e.k", "1", "level", f"{one}.@a % 5 + e.k", f"{one}.k * e.k", f"{one}.x", "e.w"]
    guard, guarded = vary.any(
        ("", vary.any(*sent)),
        ("e.k <> 0", f"{one}.k + 60 / e.k"),
        (f"{one}.k <> 0", f"60 / {one}.k"),
        (f"{other}.k <> 0", f"60 / {other}.k"),
        (f"{one}.k {vary.any('<', '<=', '=', '<>', '>=')} {other}.{vary.any('k', 'x', '@a')}", vary.any(*sent)),
        (f"{one}.@a + e.k > 4", vary.any(*sent)),
    )
    updates = [f"SET {other}.@a += {guarded}"]
    for target in ("@listed", "@low", "@other", "@mean"):
        updates += [f"SET {vary.usually(other, one)}.{target} += {vary.any(*sent)}"] * vary.any(0, 0, 1)
    updates += [f"SET {other}.@first += node_id({one})"] * vary.any(0, 0, 1)
    block = " ".join(updates)
    if vary.any(True, False, False):
        block = f"VALUE sent INT64 = {guarded} {block.replace(f'+= {guarded}', '+= sent', 1)}"
    if guard and vary.any(True, False):
        guard, block = "", f"IF {guard} THEN {{ {block} }}"
    ends = (vary.any("", "", f"{end} IN front", f"{end} IN seen") for end in "st")
    node = vary.any(other, other, one)
    digest = f"SET {node}.@other += {node}.@listed.size() + {node}.@low"
    digest += f" IF {node}.@mean > 2.1 THEN {{ SET {node}.@other += 1 }}"
    return (
        f"NODE VALUE a {vary.any('SumAgg', 'MinAgg', 'MaxAgg')}<INT64> = 3 NODE VALUE low MinAgg<INT64> = 4"
        f" NODE VALUE listed {vary.any('ListAgg', 'ListAgg', 'SetAgg')}<INT64> NODE VALUE mean AvgAgg<INT64>"
        f" NODE VALUE first {vary.any('MinAgg<INT64> = 9223372036854775807', 'MaxAgg<INT64> = -1')}",
        f"MATCH (v) WHERE {vary.start()} FINALLY {{ SET front = v }}",
        f"{vary.hop()}{vary.where(*ends, guard)}",
        f"PER PATH {{ {block} }}",
        vary.any("", f"PER NODE ({node}) {{ {digest} {vary.any('', f'SET {node}.@listed.clear()')} }}"),
        vary.any("", vary.finals()),
        "MATCH (v) PER NODE (v) { SET @tally += v.id * (v.@low + v.@listed.size()) }",
        "MATCH (v) WHERE v.@first > -1 AND v.@first < 9223372036854775807 PER NODE (v) { SET v.@other += 100 }",
    )


def random_shape(rng):
    vary = Variations(rng)
    declarations, setup, *step = vary.any(
        search, search, relax, relax, relax, gather, gather, vote, reach, messages, messages
    )(vary)
    return "\n".join(
        [
            f"VALUE level = 0 VALUE rounds = {vary.any(1, 2, 3, 6)} VALUE front ACTIVE_SET VALUE seen ACTIVE_SET",
            "VALUE tally SumAgg<INT64> = 0 VALUE more OrAgg = false NODE VALUE other SumAgg<INT64> = 0",
            declarations,
            "MATCH (v) WHERE v.k = 1 FINALLY { SET seen = v }",
            setup,
            "WHILE front.size() > 0 AND level < rounds THEN {",
            "  SET level = level + 1",
            *(f"  {line}" for line in step),
            "}",
            "MATCH (v) RETURN v.id, v.@a, v.@other, v IN front, v IN seen, front.size(), level, @tally, @more",
        ]
    )
