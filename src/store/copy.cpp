#include "store/copy.h"

#include <fmt/ranges.h>

#include <atomic>
#include <map>
#include <ranges>
#include <unordered_map>

#include "base/file.h"
#include "store/copy_repeats.h"
#include "store/copy_target.h"
#include "store/secondary_index.h"

// A COPY has two phases. First threads read parts of the input, find the end points and the table of each row, and
// stage the rows. Then repeated keys are dropped, and the rows go into each table in turn.

namespace sheaf {
namespace {

/// The nodes at one end of a part's edges, by row of the part.
struct FoundNodes {
  Array<Row> rows;
  Array<std::uint32_t> tables;  ///< Places among the plan's tables. Empty if there is only one.

  [[nodiscard]] std::uint32_t table(std::size_t row) const { return tables.empty() ? 0 : tables[row]; }
};

/// Numbers the distinct sets of labels in a label column.
class LabelSets {
 public:
  explicit LabelSets(const std::vector<std::string>& shared) : shared_(shared) {}

  /// `text` must outlive this object.
  std::size_t number(std::string_view text) {
    const auto [entry, is_new] = by_text_.try_emplace(text);
    if (!is_new) return entry->second;
    std::vector<std::string> labels = shared_;
    for (const auto label : std::views::split(text, ';')) {
      if (!label.empty()) labels.emplace_back(label.begin(), label.end());
    }
    std::ranges::sort(labels);
    labels.erase(std::ranges::unique(labels).begin(), labels.end());
    entry->second = std::ranges::find(sets_, labels) - sets_.begin();
    if (entry->second == sets_.size()) sets_.push_back(std::move(labels));
    return entry->second;
  }
  const std::vector<std::string>& operator[](std::size_t number) const { return sets_[number]; }

 private:
  const std::vector<std::string>& shared_;
  std::unordered_map<std::string_view, std::size_t> by_text_;
  std::vector<std::vector<std::string>> sets_;
};

class Copy {
 public:
  Copy(VersionWriter& writer, const CopySpec& spec, TableSource& source, const std::string& directory,
       const WorkContext& work)
      : writer_(writer),
        graph_(writer.version()),
        schema_(graph_->schema()),
        undirected_(spec.undirected),
        directory_(directory),
        scratch_(directory),
        load_{.work = work, .scratch = scratch_},
        plan_(plan_copy(*graph_, spec, source)),
        scan_(source.scan(plan_.requests, work)),
        rejects_(spec.on_error, *scan_) {}

  CopyCounts run() {
    if (undirected_ && plan_.key.source != plan_.key.destination) {
      throw Error(status::semantic_error, "the key of undirected edges has both end points or neither", std::nullopt,
                  "write KEY (SOURCE, DESTINATION)");
    }
    // Made before any row is read, so that an empty input also creates its table, or is refused.
    if (!plan_.routes_rows()) target(name_of(plan_.labels, 0, 0));
    load_.work.parallel_for(load_.work.threads(), [&](std::size_t /*index*/, unsigned /*lane*/) { read_parts(); });
    if (failure_) std::rethrow_exception(failure_);

    std::vector<CopyTarget*> targets;
    for (auto& entry : targets_) {
      if (!plan_.routes_rows() || !entry.second.staged().empty()) targets.push_back(&entry.second);
    }
    CopyCounts counts{.skipped = skipped_, .unchanged = drop_repeats(targets)};
    // Tables are numbered in the order of the input, whatever the threads did.
    std::ranges::sort(targets, {}, &CopyTarget::first_row);
    for (CopyTarget* target : targets) target->insert(writer_, counts);
    std::erase_if(targets, [](const CopyTarget* target) { return !target->needs_segments(); });
    if (!targets.empty()) counts.loaded += write_segments(targets);
    counts.rejected = rejects_.count();
    counts.rejects = rejects_.list();
    return counts;
  }

 private:
  /// `targets` are sorted by their labels.
  std::uint64_t drop_repeats(std::span<CopyTarget* const> targets) const {
    const auto same_labels = [](const CopyTarget* one, const CopyTarget* next) {
      return one->name().labels == next->name().labels;
    };
    // Building the index of a node table finds the first repeat too, and needs no memory for it.
    const bool first_fails = !plan_.edges && plan_.on_conflict == OnConflict::Error && !rejects_.skips();
    std::uint64_t dropped = 0;
    for (const auto alike : targets | std::views::chunk_by(same_labels)) {
      if (!first_fails || !alike.front()->is_first_load()) dropped += drop_repeated_keys(alike, context_);
    }
    return dropped;
  }

  std::uint64_t write_segments(std::span<CopyTarget* const> targets) {
    GraphData data = fold(*writer_.version(), directory_, load_.work)->data();
    std::uint64_t written = 0;
    for (CopyTarget* target : targets) written += target->write(data, directory_);
    complete_indexes(data, directory_, load_);
    data.stamp = random_file_id();
    writer_.continue_from(std::make_shared<const StoredGraph>(std::move(data)));
    return written;
  }

  /// Parts are handed out in order and none is abandoned, so the failure that is kept is the earliest.
  void read_parts() {
    std::size_t number = 0;
    try {
      while (!failed_) {
        number = SIZE_MAX;
        load_.work.cancellation.check();
        const std::optional<TableScan::Part> part = scan_->next();
        if (!part) return;
        number = part->number;
        read_part(*part);
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failed_ = true;
      if (!failure_ || number < failed_part_) {
        failure_ = std::current_exception();
        failed_part_ = number;
      }
    }
  }

  void read_part(const TableScan::Part& part) {
    Selection rows = rejects_.readable_rows(part);
    std::array<FoundNodes, 2> ends;
    if (plan_.edges && !rows.empty()) {
      const Row readable = rows.size();
      for (const PlannedEndPoint& end : plan_.ends) {
        for (const InputColumn& column : end.columns) rows = not_null(part.chunk.columns[column.request], rows);
      }
      skipped_ += readable - rows.size();
      for (std::size_t end = 0; end < ends.size() && !rows.empty(); ++end) {
        ends[end] = find_nodes(plan_.ends[end], part, rows);
      }
    }
    if (rows.empty()) return;
    if (plan_.routes_rows()) return route(part, rows, ends);
    stage(target(name_of(plan_.labels, 0, 0)), part, rows, ends);
  }

  /// Sets `found` at all of `rows`.
  void find_in_table(const PlannedEndPoint& end, TableId table, const Chunk& chunk, const Selection& rows,
                     Row* found) const {
    const NodeTable& nodes = schema_.nodes[table];
    if (end.by_row) {
      const VectorPtr given = flatten(chunk.columns[end.columns[0].request], rows);
      rows.for_each([&, numbers = given->data<std::uint64_t>()](std::size_t row) {
        found[row] = numbers[row] < nodes.rows ? static_cast<Row>(numbers[row]) : no_row;
      });
      return;
    }
    std::vector<VectorPtr> key;
    Selection convertible = rows;
    for (const InputColumn& column : end.columns) {
      key.push_back(column.read_as(chunk, convertible, nodes.columns[nodes.key[key.size()]].type));
      if (key.back() != chunk.columns[column.request]) convertible = not_null(key.back(), convertible);
    }
    if (convertible.size() < rows.size()) rows.for_each([found](std::size_t row) { found[row] = no_row; });
    if (!convertible.empty()) graph_->find_keys(table, key, convertible, found);
  }

  static Error bad_key(const PlannedEndPoint& end, const Chunk& chunk, Row row, std::string_view problem,
                       std::string hint = {}) {
    std::vector<std::string> values;
    for (const InputColumn& column : end.columns) values.push_back(column.show(chunk, row));
    return {status::key_violation, fmt::format("{} is the key of {}", fmt::join(values, ", "), problem), std::nullopt,
            std::move(hint)};
  }

  /// Takes the rows that name no node, or two, out of `rows`.
  FoundNodes find_nodes(const PlannedEndPoint& end, const TableScan::Part& part, Selection& rows) {
    FoundNodes found{.rows = Array<Row>(part.chunk.size)};
    find_in_table(end, end.tables[0], part.chunk, rows, found.rows.data());
    if (end.tables.size() > 1) found.tables.resize(part.chunk.size, 0);
    Array<Row> others(found.tables.size());
    for (std::uint32_t table = 1; table < end.tables.size() && !rows.empty(); ++table) {
      find_in_table(end, end.tables[table], part.chunk, rows, others.data());
      const Selection here = rows.filter([&](std::size_t row) { return others[row] != no_row; });
      const Selection twice = here.filter([&](std::size_t row) { return found.rows[row] != no_row; });
      rows = rejects_.remove(part.number, rows, twice, [&](Row row) {
        return bad_key(end, part.chunk, row,
                       fmt::format("both a {} node and a {} node", schema_.nodes[end.tables[found.tables[row]]].name(),
                                   schema_.nodes[end.tables[table]].name()),
                       "name labels that only one of them has in SOURCE or DESTINATION");
      });
      here.for_each([&](std::size_t row) {
        found.rows[row] = others[row];
        found.tables[row] = table;
      });
    }
    Row largest = 0;
    rows.for_each([&, nodes = found.rows.data()](std::size_t row) { largest = std::max(largest, nodes[row]); });
    if (largest == no_row) {
      rows = rejects_.remove(part.number, rows, rows.filter([&](std::size_t row) { return found.rows[row] == no_row; }),
                             [&](Row row) { return bad_key(end, part.chunk, row, "no " + end.nodes); });
    }
    return found;
  }

  /// An undirected edge is stored from its lesser end.
  template <class End>
  [[nodiscard]] std::pair<End, End> in_stored_order(End source, End destination) const {
    if (undirected_ && destination < source) return {destination, source};
    return {source, destination};
  }

  /// `source` and `destination` are places among the plan's tables.
  [[nodiscard]] TableName name_of(const std::vector<std::string>& labels, std::size_t source,
                                  std::size_t destination) const {
    if (!plan_.edges) return {.labels = labels};
    const auto [from, to] = in_stored_order(plan_.ends[0].tables[source], plan_.ends[1].tables[destination]);
    return {.labels = labels, .source = from, .destination = to, .undirected = undirected_};
  }

  CopyTarget& target(const TableName& name) {
    const std::scoped_lock lock(mutex_);
    return targets_.try_emplace(name, name, context_).first->second;
  }

  void route(const TableScan::Part& part, const Selection& rows, const std::array<FoundNodes, 2>& ends) {
    const Decoded texts =
        plan_.label_column ? decode(part.chunk.columns[plan_.label_column->request], rows) : Decoded();
    LabelSets labels(plan_.labels);
    const std::size_t no_text = labels.number("");

    struct Group {
      TableName name;
      Array<Row> rows;
    };
    std::vector<Group> groups;
    std::unordered_map<std::uint64_t, std::size_t> group_by_code;
    rows.for_each([&](std::size_t row) {
      const std::size_t set =
          texts.base && !texts.is_null(row) ? labels.number(texts.at<StringView>(row).view()) : no_text;
      const std::size_t source = ends[0].table(row);
      const std::size_t destination = ends[1].table(row);
      const std::size_t tables = std::max<std::size_t>(1, schema_.nodes.size());
      const auto [from, to] = plan_.edges
                                  ? in_stored_order(plan_.ends[0].tables[source], plan_.ends[1].tables[destination])
                                  : std::pair<TableId, TableId>();
      const auto [entry, is_new] = group_by_code.try_emplace((((set * tables) + from) * tables) + to, groups.size());
      if (is_new) groups.push_back({.name = name_of(labels[set], source, destination)});
      groups[entry->second].rows.push_back(static_cast<Row>(row));
    });

    for (Group& group : groups) {
      const auto count = static_cast<Row>(group.rows.size());
      const Selection own = Selection::of(Buffer::adopt(std::move(group.rows)), count);
      if (CopyTarget* target = routed_target(group.name, part, own)) stage(*target, part, own, ends);
    }
  }

  /// Null if the graph has no place for the rows, and they are skipped.
  CopyTarget* routed_target(const TableName& name, const TableScan::Part& part, const Selection& rows) {
    try {
      if (plan_.edges && name.labels.empty()) throw Error(status::null_not_allowed, "the edge's label is empty");
      return &target(name);
    } catch (const Error& error) {
      if (error.gqlstatus() != status::null_not_allowed && error.gqlstatus() != status::graph_type_violation) {
        throw Error(error.gqlstatus(), fmt::format("{}: {}", scan_->locate(part.number, rows[0]), error.message()),
                    std::nullopt, error.hint());
      }
      rejects_.remove(part.number, rows, rows, [&](Row) { return error; });
      return nullptr;
    }
  }

  void order_links(StagedRows& staged, const std::array<FoundNodes, 2>& ends) const {
    staged.rows.for_each([&, link = staged.links.links.as<Link>()](std::size_t row) mutable {
      const auto node = [&](std::size_t end) {
        return element_id(plan_.ends[end].tables[ends[end].table(row)], ends[end].rows[row]);
      };
      const auto [from, to] = in_stored_order(node(0), node(1));
      *link++ = {.from = row_of(from), .to = row_of(to), .edge = 0};
    });
  }

  void stage(CopyTarget& target, const TableScan::Part& part, const Selection& rows,
             const std::array<FoundNodes, 2>& ends) {
    StagedRows staged = target.stage(part, rows);
    if (staged.rows.empty()) return;
    if (plan_.edges) {
      staged.links = {.links = scratch_.allocate<Link>(staged.rows.size()), .count = staged.rows.size()};
      staged.rows.for_each([out = staged.links.links.as<Link>(), from = ends[0].rows.data(), to = ends[1].rows.data()](
                               std::size_t row) mutable { *out++ = {.from = from[row], .to = to[row], .edge = 0}; });
      if (undirected_) order_links(staged, ends);
    }
    const std::scoped_lock lock(mutex_);
    target.add(std::move(staged));
  }

  VersionWriter& writer_;
  GraphVersionPtr graph_;
  const GraphSchema& schema_;
  bool undirected_;
  const std::string& directory_;
  Scratch scratch_;
  LoadContext load_;
  CopyPlan plan_;
  std::unique_ptr<TableScan> scan_;
  Rejects rejects_;
  CopyContext context_{.graph = *graph_, .plan = plan_, .scan = *scan_, .load = load_, .rejects = rejects_};
  std::atomic<std::uint64_t> skipped_{0};
  std::atomic<bool> failed_{false};

  std::mutex mutex_;
  std::map<TableName, CopyTarget> targets_;
  std::exception_ptr failure_;
  std::size_t failed_part_ = 0;
};

}  // namespace

CopyCounts copy_into(VersionWriter& writer, const CopySpec& spec, TableSource& source, const std::string& directory,
                     const WorkContext& work) {
  if (spec.on_error != OnError::Fail) source.list_bad_rows();
  return Copy(writer, spec, source, directory, work).run();
}

}  // namespace sheaf
