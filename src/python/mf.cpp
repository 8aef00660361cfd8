#include "job.hpp"

namespace talus::python {
namespace {

/// Returns the model, and for implicit feedback without a history a copy of the entries that it has
/// seen.
std::pair<mf::Model, std::optional<Ratings>>
train_mf(const Context& context, const Settings& settings, nb::handle train, nb::handle test,
         const mf::Model* start, nb::handle user_features, nb::handle item_features,
         nb::handle monitor) {
  auto job = job_of<mf::Job>(context, settings, train, test, start);
  take_features(user_features, job.user_features);
  take_features(item_features, job.item_features);
  std::optional<Ratings> seen;
  job.seen = &seen;
  const Observer observer = observer_for(monitor);
  const mf::Model model = without_gil([&] { return run(context, std::move(job), observer).model; });
  return {model, std::move(seen)};
}

/// With `keeps_all`, it refuses a pair that it would otherwise skip.
Ratings read_pairs(const mf::Model& model, const Context& context, const Settings& settings,
                   nb::handle source, bool needs_values, bool keeps_all) {
  ReadOptions options = model.reading({.require_values = needs_values});
  OptionTable table;
  add_options(table, options);
  Input<Ratings> input;
  take_source(source, input);
  const nb::gil_scoped_release released;
  apply(context, settings, table);
  if (keeps_all) {
    options.repeats = Repeats::keep;
    options.skip_unrated = false;
  }
  return read_input(context, input, options);
}

/// Returns this rank's lists, each as the id that it is for, its items, and their scores.
nb::list suggest(const mf::Model& model, const Context& context, bool for_users,
                 const Settings& settings, const Ratings* seen) {
  mf::Query query;
  OptionTable table;
  table.add("top", &query.top, {});
  table.add("unknown_users", &query.unknown_users, std::array{"error", "skip", "popular"}, {});
  table.add("include_seen", &query.include_seen, {});
  table.add("by", &query.by, mf::order_names, {});
  table.add("skip_items", &query.skip_items, {});
  for (auto [name, ids] : {std::pair{"ids", &query.ids}, {"only_items", &query.only_items}})
    if (settings.contains(name))
      *ids = settings.at(name);
  nb::list lists;
  const auto take = [&](const std::vector<mf::Suggestions>& batch) {
    const nb::gil_scoped_acquire gil;
    for (const auto& [id, found] : batch) {
      nb::list items;
      nb::list scores;
      for (const auto& [item, score] : found) {
        items.append(item);
        scores.append(score);
      }
      lists.append(nb::make_tuple(id, items, scores));
    }
  };
  {
    const nb::gil_scoped_release released;
    apply(context, settings, table);
    if (for_users)
      mf::recommend(model, query, seen, take);
    else
      mf::similar_items(model, query, take);
  }
  return lists;
}

mf::Side side_of(bool users) {
  return users ? mf::Side::rows : mf::Side::columns;
}

} // namespace

void bind_mf(nb::module_& core) {
  nb::class_<Ratings>(core, "Ratings").def_prop_ro("deviation", [](const Ratings& ratings) {
    return ratings.summary().deviation;
  });
  nb::class_<mf::Model>(core, "MfModel")
      .def_static("train", train_mf, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def_static(
          "load",
          [](const Context& context, const std::string& path) {
            return mf::Model::load(context, path);
          },
          WithoutGil())
      .def_static(
          "from_bytes",
          [](const Context& context, const nb::bytes& bytes, const nb::bytes& history) {
            const auto views = std::pair(view_of(bytes), view_of(history));
            return without_gil(
                [&] { return mf::Model::from_bytes(context, views.first, views.second); });
          },
          nb::arg(), nb::arg(), nb::arg() = nb::bytes(""))
      .def("to_bytes",
           [](const mf::Model& model) {
             return nb::make_tuple(as_bytes(model.to_bytes()), as_bytes(model.history_bytes()));
           })
      .def("save", &mf::Model::save, WithoutGil())
      .def("checksum", &mf::Model::checksum, WithoutGil())
      .def_prop_ro("rank", &mf::Model::rank)
      .def_prop_ro("mean", &mf::Model::mean)
      .def_prop_ro("scale", &mf::Model::scale)
      .def_prop_ro("is_implicit", &mf::Model::is_implicit)
      .def_prop_ro("has_history", &mf::Model::has_history)
      .def_prop_ro("headings", [](const mf::Model& model) { return model.reading().trained_on; })
      .def("ids", [](const mf::Model& model, bool users) { return model.ids(side_of(users)); })
      .def("factors",
           [](const mf::Model& model, bool users) {
             return std::visit(
                 [](const auto& stored) {
                   return nb::make_tuple(to_numpy(stored.vectors), to_numpy(stored.biases));
                 },
                 model.stored_factors(side_of(users)));
           })
      .def("read", read_pairs)
      .def("predict",
           [](const mf::Model& model, const Ratings& pairs) {
             const auto predictions = without_gil([&] { return model.predict(pairs); });
             return nb::make_tuple(to_numpy(predictions.values), predictions.rmse);
           })
      .def("suggest", suggest, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("fold_in", mf::fold_in, WithoutGil())
      .def(
          "ndcg",
          [](const mf::Model& model, int top, const Ratings& test, const Ratings* seen) {
            return mf::measure_ranking(model, top, test, seen).ndcg;
          },
          nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
}

} // namespace talus::python
