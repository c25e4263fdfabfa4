#pragma once

#include <string_view>

// The algorithms that are written in the procedure language. library.cpp checks their options.

namespace sheaf::procedure::sources {

inline constexpr std::string_view bfs = R"gql(
CREATE PROCEDURE algo.bfs(origin NODE, node_labels ANY, edge_labels ANY, way STRING)
RETURNS (node NODE, depth INT64) AS {
  VALUE hops INT64 = 0
  VALUE front ACTIVE_SET
  VALUE reached ACTIVE_SET
  NODE VALUE depth MaxAgg<INT64> = 0
  SET front = origin
  SET reached = origin
  WHILE front.size() > 0 THEN {
    SET hops = hops + 1
    MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(t:$(node_labels))
      WHERE s IN front AND NOT (t IN reached)
      PER NODE (t) { SET t.@depth = hops }
      FINALLY { SET front = t  SET reached |= t }
  }
  MATCH (v:$(node_labels)) WHERE v IN reached RETURN v, v.@depth
})gql";

inline constexpr std::string_view shortest_paths = R"gql(
CREATE PROCEDURE algo.shortest_paths(origin NODE, node_labels ANY, edge_labels ANY, way STRING, weight STRING,
                                     unreached DOUBLE)
RETURNS (node NODE, distance DOUBLE) AS {
  // Distances settle a bucket at a time: only nodes within `horizon` pass theirs on, and the others wait.
  VALUE horizon DOUBLE = 0
  VALUE width DOUBLE = 1
  VALUE front ACTIVE_SET
  VALUE waiting ACTIVE_SET
  VALUE total SumAgg<DOUBLE> = 0
  VALUE arcs SumAgg<INT64> = 0
  NODE VALUE distance MinAgg<DOUBLE> = unreached
  IF weight IS NOT NULL THEN {
    MATCH (:$(node_labels))-[e:$(edge_labels) DIRECTION 'out']-(:$(node_labels)) PER PATH {
      VALUE w DOUBLE = e[weight]
      IF w IS NULL OR w < 0 OR w >= unreached THEN {
        LOG_FATAL('the weight ', weight, ' must be finite and not negative on every edge, but one has ', w)
      }
      SET @total += w / 1e10
      SET @arcs += 1
    }
    IF @arcs > 0 THEN { SET width = @total / @arcs * 1e10 / 256 }
  }
  SET origin.@distance = 0
  SET front = origin
  WHILE front.size() > 0 THEN {
    VALUE rounds INT64 = 0
    VALUE improved INT64 = 0
    VALUE nearest MinAgg<DOUBLE> = unreached
    WHILE front.size() > 0 THEN {
      IF weight IS NULL THEN {
        MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(t:$(node_labels))
          WHERE s IN front AND s.@distance + 1 < t.@distance
          PER PATH { SET t.@distance += s.@distance + 1 }
          FINALLY { SET front = t }
      } ELSE {
        MATCH (s:$(node_labels))-[e:$(edge_labels) DIRECTION way]-(t:$(node_labels))
          WHERE s IN front AND s.@distance <= horizon AND s.@distance + CAST(e[weight] AS DOUBLE) < t.@distance
          PER PATH { SET t.@distance += s.@distance + CAST(e[weight] AS DOUBLE) }
          FINALLY { SET front = t  SET waiting |= t }
      }
      SET rounds = rounds + 1
      SET improved = improved + front.size()
    }
    MATCH (v) WHERE v IN waiting AND v.@distance > horizon
      PER NODE (v) { SET @nearest += v.@distance }
      FINALLY { SET waiting = v  SET front = v }
    // A narrow bucket spends its time on the nodes that wait, and a wide one improves its own over and over.
    IF improved < waiting.size() OR rounds < 5 THEN {
      SET width = width * 1.25
    } ELSEIF rounds > 8 THEN {
      SET width = width / 1.25
    }
    SET horizon = @nearest + width
  }
  MATCH (v:$(node_labels)) WHERE v.@distance < unreached RETURN v, v.@distance
})gql";

inline constexpr std::string_view pagerank = R"gql(
CREATE PROCEDURE algo.pagerank(node_labels ANY, edge_labels ANY, way STRING, weight STRING, damping DOUBLE,
                               iterations INT64, tolerance DOUBLE, is_personal BOOL, sources LIST<NODE>)
RETURNS (node NODE, score DOUBLE) AS {
  VALUE done INT64 = 0
  VALUE starts ACTIVE_SET
  VALUE everyone ACTIVE_SET
  // The nodes that can have a score so far, and the latest of them.
  VALUE reached ACTIVE_SET
  VALUE front ACTIVE_SET
  VALUE population INT64
  NODE VALUE score SumAgg<DOUBLE> = 0
  NODE VALUE received SumAgg<DOUBLE> = 0
  // The part of a node's score that it sends for each unit of weight, and its score times that.
  NODE VALUE thinning SumAgg<DOUBLE> = 0
  NODE VALUE share SumAgg<DOUBLE> = 0
  MATCH (v:$(node_labels)) FINALLY { SET everyone = v  SET starts = v }
  IF is_personal THEN {
    SET starts = sources
    MATCH (v:$(node_labels)) WHERE v IN starts FINALLY { SET starts = v  SET front = v }
    IF starts.size() = 0 THEN { LOG_FATAL('the option sources of algo.pagerank() names none of the chosen nodes') }
  }
  SET population = starts.size()
  SET reached = starts
  IF weight IS NULL THEN {
    MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(:$(node_labels)) PER PATH { SET s.@thinning += 1 }
  } ELSE {
    MATCH (s:$(node_labels))-[e:$(edge_labels) DIRECTION way]-(:$(node_labels)) PER PATH {
      VALUE w DOUBLE = e[weight]
      IF w IS NULL OR w < 0 OR w > 1.7976931348623157e308 THEN {
        LOG_FATAL('the weight ', weight, ' must be finite and not negative on every edge, but one has ', w)
      }
      SET s.@thinning += w
    }
  }
  MATCH (v:$(node_labels)) WHERE v.@thinning > 0 PER NODE (v) { SET v.@thinning = damping / v.@thinning }
  MATCH (v) WHERE v IN starts PER NODE (v) {
    SET v.@score = 1e0 / population
    SET v.@share = v.@score * v.@thinning
  }
  WHILE done < iterations AND population > 0 THEN {
    VALUE arrived SumAgg<DOUBLE> = 0
    VALUE change SumAgg<DOUBLE> = 0
    VALUE restart DOUBLE
    IF front.size() > 0 AND reached.size() * 4 > everyone.size() THEN {
      SET reached = everyone
      SET front.clear()
    }
    MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(t:$(node_labels))
      WHERE s IN front AND NOT (t IN reached)
      FINALLY { SET front = t  SET reached |= t }
    IF weight IS NULL THEN {
      MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(t:$(node_labels)) WHERE t IN reached
        PER PATH { SET t.@received += s.@share  SET @arrived += s.@share }
    } ELSE {
      MATCH (s:$(node_labels))-[e:$(edge_labels) DIRECTION way]-(t:$(node_labels)) WHERE t IN reached PER PATH {
        SET t.@received += s.@share * CAST(e[weight] AS DOUBLE)
        SET @arrived += s.@share * CAST(e[weight] AS DOUBLE)
      }
    }
    // What has not come along an edge, from dangling nodes too, starts again.
    SET restart = greatest(1 - @arrived, 0e0) / population
    IF is_personal THEN {
      MATCH (v) WHERE v IN starts PER NODE (v) { SET v.@received += restart }
      SET restart = 0
    }
    MATCH (v) WHERE v IN reached PER NODE (v) {
      IF tolerance > 0 THEN { SET @change += abs(v.@received + restart - v.@score) }
      SET v.@score = v.@received + restart
      SET v.@share = v.@score * v.@thinning
      SET v.@received = 0
    }
    SET done = done + 1
    IF @change < tolerance THEN { BREAK }
  }
  MATCH (v:$(node_labels)) RETURN v, v.@score
})gql";

inline constexpr std::string_view wcc = R"gql(
CREATE PROCEDURE algo.wcc(node_labels ANY, edge_labels ANY) RETURNS (node NODE, component INT64) AS {
  // Each node points to a lesser one of its component, or to itself if it is the root of its tree.
  NODE VALUE parent MinAgg<INT64> = 0
  VALUE front ACTIVE_SET
  VALUE core ACTIVE_SET
  VALUE unsettled ACTIVE_SET
  VALUE roots ACTIVE_SET
  VALUE deep ACTIVE_SET
  VALUE is_hooked BOOL = false
  VALUE hops INT64 = 0
  VALUE most MaxAgg<INT64> = 0
  VALUE hub MinAgg<INT64> = 9223372036854775807
  VALUE root MinAgg<INT64> = 9223372036854775807
  MATCH (v:$(node_labels)) PER NODE (v) {
    SET v.@parent = node_id(v)
    SET @most += degree(v, edge_labels, 'out', node_labels)
  }
  // Where there is a hub, a short search from it makes one tree of most of the graph, and reads few of its edges.
  IF @most >= 64 THEN {
    MATCH (v:$(node_labels)) WHERE degree(v, edge_labels, 'out', node_labels) = @most
      PER NODE (v) { SET @hub += node_id(v) }
    SET front = NODE(@hub)
    SET core = front
    WHILE front.size() > 0 AND hops < 16 THEN {
      SET hops = hops + 1
      MATCH (s:$(node_labels))-[:$(edge_labels)]-(t:$(node_labels)) WHERE s IN front AND NOT (t IN core)
        FINALLY { SET front = t  SET core |= t }
    }
    MATCH (v) WHERE v IN core PER NODE (v) { SET @root += node_id(v) }
    MATCH (v) WHERE v IN core PER NODE (v) { SET v.@parent = @root }
  }
  MATCH (v:$(node_labels)) WHERE NOT (v IN core) FINALLY { SET unsettled = v  SET roots = v }
  IF core.size() > 0 THEN { SET roots |= NODE(@root) }
  MATCH (s:$(node_labels))-[:$(edge_labels)]-(t:$(node_labels)) WHERE t IN unsettled
    PER PATH { SET t.@parent += node_id(s) }
    FINALLY { SET unsettled = t }
  SET unsettled |= front
  WHILE unsettled.size() > 0 THEN {
    // Those that were roots jump until they point to one that still is, and the other nodes then need one jump.
    SET deep = roots
    WHILE deep.size() > 0 THEN {
      MATCH (v) WHERE v IN deep AND NODE(v.@parent).@parent < v.@parent
        PER NODE (v) { SET v.@parent = NODE(NODE(NODE(v.@parent).@parent).@parent).@parent }
        FINALLY { SET deep = v }
    }
    MATCH (v) WHERE v IN roots AND v.@parent = node_id(v) FINALLY { SET roots = v }
    IF is_hooked THEN {
      MATCH (v:$(node_labels)) PER NODE (v) { SET v.@parent = NODE(v.@parent).@parent }
    } ELSE {
      // The first trees are small and many edges join them, so each node hooks only once, to the least that it sees.
      MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION 'out']-(t:$(node_labels))
        WHERE s IN unsettled AND t.@parent < s.@parent
        PER PATH { SET NODE(s.@parent).@parent += t.@parent }
      SET is_hooked = true
      CONTINUE
    }
    // Only an edge that leaves an unsettled node can still join two trees.
    MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION 'out']-(t:$(node_labels))
      WHERE s IN unsettled AND s.@parent <> t.@parent
      PER PATH {
        IF s.@parent > t.@parent THEN {
          SET NODE(s.@parent).@parent += t.@parent
        } ELSE {
          SET NODE(t.@parent).@parent += s.@parent
        }
      }
      FINALLY { SET unsettled = s }
  }
  MATCH (v:$(node_labels)) RETURN v, v.@parent
})gql";

inline constexpr std::string_view label_propagation = R"gql(
CREATE PROCEDURE algo.label_propagation(node_labels ANY, edge_labels ANY, way STRING, first_label STRING,
                                        iterations INT64)
RETURNS (node NODE, community INT64) AS {
  VALUE done INT64 = 0
  NODE VALUE community MinAgg<INT64> = 0
  NODE VALUE votes ListAgg<INT64>
  MATCH (v:$(node_labels)) PER NODE (v) {
    IF first_label IS NULL THEN {
      SET v.@community = node_id(v)
    } ELSEIF v[first_label] IS NULL THEN {
      LOG_FATAL('the property ', first_label, ' must give every node its first label, but one has none')
    } ELSE {
      SET v.@community = v[first_label]
    }
  }
  WHILE done < iterations THEN {
    VALUE changed OrAgg = false
    MATCH (s:$(node_labels))-[:$(edge_labels) DIRECTION way]-(t:$(node_labels))
      PER PATH { SET t.@votes += s.@community }
      PER NODE (t) {
        VALUE winner INT64 = list_mode(t.@votes)
        SET @changed += winner <> t.@community
        SET t.@community = winner
        SET t.@votes.clear()
      }
    SET done = done + 1
    IF NOT @changed THEN { BREAK }
  }
  MATCH (v:$(node_labels)) RETURN v, v.@community
})gql";

}  // namespace sheaf::procedure::sources
