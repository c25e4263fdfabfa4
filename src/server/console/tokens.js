// Cuts a statement into the pieces that the editor colours.

const words = (text) => new Set(text.split(" "));
const shared =
  "ALL AS ASC BY CREATE DESC DESCRIBE DISTINCT EXISTS EXPLAIN FALSE FILTER FROM GRAPH GROUP HAVING IN LIMIT NOT OFFSET OPTIONAL ORDER PROFILE SELECT TRUE UNION WHERE";
const string = String.raw`(?<string>'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)`;
const rest = String.raw`(?<number>\b\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)|(?<word>\.?[\p{L}_][\p{L}\p{N}_]*)`;

const languages = {
  gql: {
    keywords: words(
      `${shared} ACYCLIC AND ANY AT CALL CASE CAST CHEAPEST COMMIT COPY COST DELETE DESTINATION DETACH DROP EDGES ELSE END ` +
        "EXCEPT FINISH FOR IF INDEX INSERT INTERSECT IS KEY LET MATCH NEXT NODES NULL ON OR OTHERWISE PROCEDURE REMOVE RETURN " +
        "ROLLBACK SESSION SET SHORTEST SHOW SIMPLE SKIP SOURCE START THEN TO TRAIL TRANSACTION TYPE USE VIRTUAL WALK WHEN WHILE WITH XOR YIELD",
    ),
    pattern: new RegExp(
      String.raw`(?<comment>(?:--|//)[^\n]*|/\*.*?(?:\*/|$))|${string}|(?<variable>\$\w+)|(?<label>\x60[^\x60]*\x60?|:[\p{L}_][\p{L}\p{N}_]*)|${rest}`,
      "gsu",
    ),
  },
  sparql: {
    keywords: words(`${shared} A ASK BASE BIND CONSTRUCT MINUS NAMED PREFIX REDUCED UNDEF VALUES`),
    pattern: new RegExp(
      String.raw`(?<comment>#[^\n]*)|${string}|(?<variable>[?$]\w+)|(?<label><[^<>\s]*>|\b\w+:[\w-]*|:[\w-]*)|${rest}`,
      "gsu",
    ),
  },
};

/** Pieces `{begin, end, kind}` that cover the text in order. The kind of plain text is "". */
export function tokenize(text, language) {
  const { keywords, pattern } = languages[language];
  const pieces = [];
  let at = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    if (kind === "word" && !keywords.has(match[0].toUpperCase())) continue;
    pieces.push({ begin: at, end: match.index, kind: "" });
    at = match.index + match[0].length;
    pieces.push({ begin: match.index, end: at, kind: kind === "word" ? "keyword" : kind });
  }
  return [...pieces, { begin: at, end: text.length, kind: "" }];
}
