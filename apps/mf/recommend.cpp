#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/mf/job.hpp>
#include <talus/mf/recommend.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct QueryArguments {
  std::string model;
  Input<Ratings> exclude;
  std::string test;
  std::string new_users;
  std::string ids_file;
  std::string only_file;
  std::string skip_file;
  mf::Query query;
  TableOutput output;
  ReadOptions reading{.require_values = false};
};

/// Adds the ids in a file, one on each line, as they stand. Collective.
void add_listed_ids(const Context& context, const QueryArguments& arguments,
                    const std::string& path, std::vector<std::string>& ids) {
  const auto add = [&](std::string_view line) {
    if (!line.empty())
      ids.emplace_back(line);
  };
  if (!path.empty())
    read_lines(context, path, add, arguments.reading.text.encoding);
}

/// Writes what `ask` finds, and nothing if that fails at once.
void write_suggestions(
    const Context& context, const QueryArguments& arguments,
    const std::vector<std::string>& columns,
    const std::function<void(const mf::Query&, const mf::SuggestionsCallback&)>& ask) {
  mf::Query query = arguments.query;
  if (!arguments.ids_file.empty())
    add_listed_ids(context, arguments, arguments.ids_file,
                   query.ids ? *query.ids : query.ids.emplace());
  if (!arguments.only_file.empty())
    add_listed_ids(context, arguments, arguments.only_file, query.only_items.emplace());
  add_listed_ids(context, arguments, arguments.skip_file, query.skip_items);
  std::optional<TableWriter> table;
  const auto output = [&]() -> TableWriter& {
    return table
               ? *table
               : table.emplace(context, arguments.output.path, arguments.output.format(), columns);
  };
  std::int64_t empty_lists = 0;
  ask(query, [&](const std::vector<mf::Suggestions>& batch) {
    empty_lists += std::ranges::count_if(
        batch, [](const mf::Suggestions& list) { return list.items.empty(); });
    output().append(std::ssize(batch), [&](std::int64_t i, TableWriter::Line& line) {
      for (std::int64_t place = 0; const mf::Suggestion& item : batch[i].items)
        line.text(batch[i].id).integer(++place).text(item.id).number(item.score);
    });
  });
  output().commit();
  if (empty_lists = context.sum(empty_lists); empty_lists > 0)
    say(context,
        fmt::format("note: {} got no list, being unknown or having no item left", empty_lists));
}

void recommend(const Context& context, const QueryArguments& arguments) {
  std::vector<std::string> inputs = arguments.exclude.paths;
  inputs.insert(inputs.begin(), {arguments.model, arguments.test, arguments.new_users,
                                 arguments.ids_file, arguments.only_file, arguments.skip_file});
  if (const std::string history = mf::history_path(context, arguments.model);
      file_exists(context, history))
    inputs.push_back(history);
  check_files(context, inputs, {}, arguments.output.path);
  const bool include_seen = arguments.query.include_seen;
  auto model = mf::Model::load(context, arguments.model, arguments.new_users.empty());
  const ReadOptions reading = model.reading(arguments.reading);
  ReadOptions reading_seen = reading;
  if (!arguments.new_users.empty())
    reading_seen.skip_unrated = true;
  const Input<Ratings> seen_input =
      arguments.new_users.empty() ? arguments.exclude : arguments.new_users;
  std::optional<Ratings> seen;
  if (!seen_input.empty())
    seen = read_input<Ratings>(context, seen_input, reading_seen, speaker(context));
  if (seen && !arguments.new_users.empty())
    model = mf::fold_in(model, *seen);
  const bool by_choice = arguments.query.by == mf::Order::choice;
  if (by_choice && !model.is_implicit() && !model.has_neighbors())
    say(context,
        "note: this model has no neighbours, so it ranks by predicted rating; to list what "
        "users are likely to choose, train with --neighbors 100, or with --preset als");
  const bool keeps_own = include_seen && !arguments.new_users.empty();
  const Ratings* excluded = seen && !keeps_own ? &*seen : nullptr;

  if (!arguments.test.empty()) {
    const int top = arguments.query.top;
    const Ratings test = read_input<Ratings>(context, arguments.test, reading, speaker(context));
    if (const std::int64_t unknown_ids = model.predict(test).unseen_pairs; unknown_ids > 0)
      say(context, fmt::format("note: {}: {} entries have an id that the model lacks",
                               arguments.test, unknown_ids));
    mf::assess_lists(model, top, test, excluded, speaker(context), arguments.query.by);
  }
  write_suggestions(
      context, arguments, {"user", "rank", "item", "score"},
      [&](const mf::Query& query, const mf::SuggestionsCallback& take) {
        const std::int64_t unknown_ids = mf::recommend(model, query, excluded, take);
        if (excluded == nullptr && !include_seen && !model.has_history())
          say(context, "note: this model keeps no history, so without --exclude, users get items "
                       "that they have seen too");
        if (excluded == nullptr && by_choice && model.has_neighbors() && !model.has_history())
          say(context, "note: without a history or --exclude, the neighbours cannot be used, and "
                       "the lists go by the factors alone");
        if (unknown_ids > 0)
          say(context,
              fmt::format(
                  "note: {}: {} entries have an id that the model lacks; see also --columns",
                  seen_input.paths.size() == 1 ? seen_input.paths[0] : "--exclude", unknown_ids));
      });
}

void list_similar(const Context& context, const QueryArguments& arguments) {
  check_files(context,
              {arguments.model, arguments.ids_file, arguments.only_file, arguments.skip_file}, {},
              arguments.output.path);
  const auto model = mf::Model::load(context, arguments.model, false);
  write_suggestions(context, arguments, {"item", "rank", "similar_item", "cosine"},
                    [&](const mf::Query& query, const mf::SuggestionsCallback& take) {
                      mf::similar_items(model, query, take);
                    });
}

void fold_in(const Context& context, const QueryArguments& arguments) {
  check_files(context, {arguments.model, arguments.new_users},
              mf::model_files(context, arguments.output.path, true));
  mf::Model model = mf::Model::load(context, arguments.model, false);
  ReadOptions reading = model.reading(arguments.reading);
  reading.skip_unrated = true;
  const Ratings ratings =
      read_input<Ratings>(context, arguments.new_users, reading, speaker(context));
  model = mf::fold_in(model, ratings);
  model.save(arguments.output.path);
  say(context, fmt::format("saved {} with {} users; {} entries have an item that the model lacks",
                           arguments.output.path, model.size(mf::Side::rows),
                           model.predict(ratings).unseen_pairs));
}

void add_model(OptionTable& table, QueryArguments& arguments) {
  table.add("model", &arguments.model, "From `talus mf train`").required();
}

/// `noun` is what the query is about.
void add_query(OptionTable& table, QueryArguments& arguments, const std::string& noun) {
  table.add("top", &arguments.query.top, "Items in each list [10]").also("-n").within(1);
  const auto take_ids = [&](const Option::Words& ids) {
    return !arguments.query.ids.emplace(ids).empty();
  };
  table.add(noun + "s", Option::Kind::list, "Only for these [all]", take_ids)
      .also("--" + noun)
      .form = "ID,...";
  table.add(noun + "s_file", &arguments.ids_file, "The same, with an id on each line");
  table.add("only_items", &arguments.only_file,
            "A file of the items that lists may have, one on each line");
  table.add("skip_items", &arguments.skip_file, "A file of items that they may not have");
  add_table_output(table, arguments.output);
}

} // namespace

void add_mf_recommend(Command& parent) {
  auto [table, arguments] =
      parent.add_command("recommend", "List the best items for users", recommend);
  add_model(table, *arguments);
  table
      .add("exclude", &arguments->exclude.paths,
           "Pairs to leave out, beside those of the model's history; may be repeated")
      .as(Option::Kind::paths)
      .also("--seen");
  table
      .add("include_seen", &arguments->query.include_seen,
           "Let lists have the items of that history too")
      .as(Option::Kind::flag);
  table.add("new_users", &arguments->new_users, "Ratings of users to fit and to serve instead")
      .excludes("exclude");
  table.add("by", &arguments->query.by, mf::order_names,
            "What users are likely to choose and like, or the predicted rating [choice]");
  table.add("test", &arguments->test, "Pairs to measure precision, recall and NDCG on");
  table.add("unknown_users", &arguments->query.unknown_users,
            std::array{"error", "skip", "popular"}, "What those get whom the model lacks [error]");
  add_query(table, *arguments, "user");
  add_options(table, arguments->reading);
}

void add_mf_similar(Command& parent) {
  auto [table, arguments] =
      parent.add_command("similar", "List the most similar items for items", list_similar);
  add_model(table, *arguments);
  add_query(table, *arguments, "item");
}

void add_mf_fold_in(Command& parent) {
  auto [table, arguments] =
      parent.add_command("fold-in", "Fit new users, without training again", fold_in);
  add_model(table, *arguments);
  table.add("input", &arguments->new_users, "Their ratings").required();
  table.add("output", &arguments->output.path, "A model of these users and all items").required();
  add_options(table, arguments->reading);
}

} // namespace talus::app
