#include "train/run/run.hpp"

#include "train/run/assessment_report.hpp"

#include <fmt/format.h>

namespace talus::train {
namespace {

Json value_of(const Option& option) {
  const std::string text = option.get();
  if (text == Option::unset)
    return {};
  if (option.kind == Option::Kind::widths)
    return Json::parse("[" + text + "]");
  return option.kind <= Option::Kind::number ? Json::parse(text) : Json(text);
}

} // namespace

Run::Run(const Context& context, Observer outer)
    : context(context), observer(std::move(outer)), log(context, {}) {
  observer.on_message = [this, pass_on = observer.on_message](const Message& message) {
    if (message.level != Message::Level::report)
      notes_.push_back(message.text);
    if (pass_on)
      pass_on(message);
  };
}

void Run::claim(const TrainingFiles& files, Checkpointing& checkpointing, int patience,
                const std::string& unit) {
  files_ = files;
  claim_ = claim_files(context, files, checkpointing, patience);
  resumes_ = claim_.has_checkpoint && checkpointing.resume;
  if (resumes_)
    observer.report("resuming from " + checkpointing.path);
  else if (claim_.has_checkpoint)
    observer.note(fmt::format("starting afresh though {} exists, since there is no `.resume`",
                              checkpointing.path));
  checkpointing.on_written = [this, unit, pass_on = checkpointing.on_written](int done,
                                                                              bool suspends) {
    steps_done_ = done; // a run that resumes at its end shows no step
    log.write("checkpoint", {{{unit, done}, {"suspended", suspends}}});
    if (pass_on)
      pass_on(done, suspends);
  };
}

void Run::claim_best_state(const Checkpointing& checkpointing, int patience) {
  if (patience > 0 && !checkpointing.path.empty())
    claim_ = claim_files(context, files_, checkpointing, patience);
}

void Run::start(const std::string& command, OptionTable& options, const Json& facts) {
  Json settings = Json::object();
  for (const Option& option : options)
    if (option.audience != Audience::none &&
        (option.get() != option.usual ||
         (option.audience == Audience::all && option.scope > Scope::run)))
      settings[option.name] = value_of(option);
  settings.update(facts);
  log = EventLog(context, files_.log, resumes_);
  log.start(command, settings);
}

void Run::show(const Communicator& comm, StepReport step, std::initializer_list<Json> parts) {
  steps_done_ = step.done;
  step.event = log.write(step.unit, parts);
  comm.agree([&] {
    if (observer.on_step)
      observer.on_step(step);
    stop_if_wanted();
  });
}

void Run::stop_if_wanted() const {
  if (observer.wants_stop && observer.wants_stop())
    throw Error("training was interrupted");
}

void Run::finish(const Ending& ending, const std::string& checksum) {
  const int done = std::max(steps_done_, ending.kept);
  const double seconds = timer.seconds();
  log.write("done", {{{ending.unit + "s", done},
                      {"kept", ending.kept},
                      {"seconds", seconds},
                      {"checksum", checksum}},
                     ending.measures,
                     ending.assessment ? Json{{"assessment", to_json(*ending.assessment)}}
                                       : Json::object()});
  const bool is_impatient = ending.patience > 0 && done - ending.kept >= ending.patience;
  if (done < ending.planned)
    observer.report(fmt::format("stopped after {} {} by `.{}`", ending.unit, done,
                                is_impatient ? "patience" : "max_seconds"));
  if (ending.patience > 0)
    observer.report(fmt::format("kept {} {}, which had {}{}", ending.unit, ending.kept,
                                ending.merit,
                                resumes_ && !claim_.has_best_state
                                    ? " since resuming; there was no .best file from before that"
                                    : ""));
  if (ending.assessment)
    observer.report(assessment_text(*ending.assessment));
  if (ending.shortfall)
    observer.warn(*ending.shortfall);
  observer.report(fmt::format("done in {}: {}  checksum {}", duration_text(seconds),
                              ending.measures_text, checksum));
  observer.report(files_.model.empty() ? "no `.model` was given, so none is saved"
                                       : "saved " + files_.model);
}

std::vector<std::string> Run::close() {
  log.check();
  const Communicator& comm = communicator_of(context);
  notes_.resize(comm.sum(comm.is_root() ? std::ssize(notes_) : 0));
  for (std::string& note : notes_)
    comm.broadcast(note);
  return notes_;
}

} // namespace talus::train
