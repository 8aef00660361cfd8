#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "mf/ranking.hpp"
#include "mf/train.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct QueryArguments {
  std::string model;
  std::string exclude;
  std::vector<std::string> more_excluded;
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
  std::vector<std::string> inputs = arguments.more_excluded;
  inputs.insert(inputs.begin(),
                {arguments.model, arguments.exclude, arguments.test, arguments.new_users,
                 arguments.ids_file, arguments.only_file, arguments.skip_file});
  if (const std::string history = mf::history_path(context, arguments.model);
      file_exists(context, history))
    inputs.push_back(history);
  check_files(context, inputs, {}, arguments.output.path);
  const bool include_seen = arguments.query.include_seen;
  auto model =
      mf::Model::load(context, arguments.model, !include_seen && arguments.new_users.empty());
  const ReadOptions reading = model.reading(arguments.reading);
  ReadOptions reading_seen = reading;
  reading_seen.more_paths = arguments.more_excluded;
  if (!arguments.new_users.empty())
    reading_seen.skip_unrated = true;
  const std::string& seen_path =
      arguments.new_users.empty() ? arguments.exclude : arguments.new_users;
  std::optional<Ratings> seen;
  if (!seen_path.empty())
    seen = read_and_describe(context, seen_path, reading_seen);
  if (seen && !arguments.new_users.empty())
    model = mf::fold_in(model, *seen);
  if (!model.is_implicit())
    say(context, "note: this model ranks by predicted rating; to list what users are likely to "
                 "choose, train with --preset als");
  const bool keeps_own = include_seen && !arguments.new_users.empty();
  const Ratings* excluded = seen && !keeps_own ? &*seen : nullptr;

  if (!arguments.test.empty()) {
    const int top = arguments.query.top;
    const Ratings test = read_and_describe(context, arguments.test, reading);
    if (const std::int64_t unknown_ids = model.predict(test).unseen_pairs; unknown_ids > 0)
      say(context, fmt::format("note: {}: {} entries have an id that the model lacks",
                               arguments.test, unknown_ids));
    report_ranking(context, model, top, test, excluded);
  }
  write_suggestions(
      context, arguments, {"user", "rank", "item", "score"},
      [&](const mf::Query& query, const mf::SuggestionsCallback& take) {
        const std::int64_t unknown_ids = mf::recommend(model, query, excluded, take);
        if (excluded == nullptr && !include_seen && !model.has_history())
          say(context, "note: this model keeps no history, so without --exclude, users get items "
                       "that they have seen too");
        if (unknown_ids > 0)
          say(context,
              fmt::format(
                  "note: {}: {} entries have an id that the model lacks; see also --columns",
                  arguments.more_excluded.empty() ? seen_path : "--exclude", unknown_ids));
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
              model_files(context, arguments.output.path, true));
  mf::Model model = mf::Model::load(context, arguments.model, false);
  ReadOptions reading = model.reading(arguments.reading);
  reading.skip_unrated = true;
  const Ratings ratings = read_and_describe(context, arguments.new_users, reading);
  model = mf::fold_in(model, ratings);
  model.save(arguments.output.path);
  say(context, fmt::format("saved {} with {} users; {} entries have an item that the model lacks",
                           arguments.output.path, model.size(mf::Side::rows),
                           model.predict(ratings).unseen_pairs));
}

void add_model(Command command, QueryArguments& arguments) {
  command.add_option("--model", arguments.model, "From `talus mf train`").required();
}

/// `noun` is what the query is about.
void add_query(Command command, QueryArguments& arguments, const std::string& noun) {
  command.add_option("-n,--top", arguments.query.top, "Items in each list [10]")
      .within(1, std::numeric_limits<int>::max());
  command.add_list(fmt::format("--{0}s,--{0}", noun), "ID,...", "Only for these [all]",
                   [&](const std::vector<std::string>& ids) {
                     arguments.query.ids = ids;
                     return true;
                   });
  command.add_option(fmt::format("--{}s-file", noun), arguments.ids_file,
                     "The same, with an id on each line");
  command.add_option("--only-items", arguments.only_file,
                     "A file of the items that lists may have, one on each line");
  command.add_option("--skip-items", arguments.skip_file, "A file of items that they may not have");
  add_table_output(command, arguments.output);
}

} // namespace

void add_mf_recommend(Command parent) {
  auto [command, arguments] =
      parent.add_command("recommend", "List the best items for users", recommend);
  add_model(command, *arguments);
  const Option exclude =
      command.add_paths("--exclude,--seen", arguments->exclude, arguments->more_excluded,
                        "Pairs to leave out, beside those of the model's history");
  command.add_flag("--include-seen", arguments->query.include_seen,
                   "Let lists have the items of that history too");
  command
      .add_option("--new-users", arguments->new_users,
                  "Ratings of users to fit and to serve instead")
      .excludes(exclude);
  command.add_option("--test", arguments->test, "Pairs to measure precision, recall and NDCG on");
  command.add_enum("--unknown-users", std::array{"error", "skip", "popular"},
                   arguments->query.unknown_users, "What those get whom the model lacks [error]");
  add_query(command, *arguments, "user");
  add_read_options(command, arguments->reading);
}

void add_mf_similar(Command parent) {
  auto [command, arguments] =
      parent.add_command("similar", "List the most similar items for items", list_similar);
  add_model(command, *arguments);
  add_query(command, *arguments, "item");
}

void add_mf_fold_in(Command parent) {
  auto [command, arguments] =
      parent.add_command("fold-in", "Fit new users, without training again", fold_in);
  add_model(command, *arguments);
  command.add_option("--input", arguments->new_users, "Their ratings").required();
  command.add_option("--output", arguments->output.path, "A model of these users and all items")
      .required();
  add_read_options(command, arguments->reading);
}

} // namespace talus::app
