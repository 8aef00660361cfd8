#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "report/sections.hpp"
#include "report/svg.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

struct Arguments {
  std::vector<std::string> logs;
  std::string output = "report.html";
  std::string title = "Talus report";
};

constexpr const char* style = R"(
:root { color-scheme: light dark }
body { font: 14px/1.5 system-ui, sans-serif; max-width: 1080px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.5em; border-bottom: 1px solid #8884 }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .4em .6em; border-bottom: 1px solid #8884 }
span { display: inline-block; margin-right: .9em; overflow-wrap: anywhere }
td:first-child { min-width: 11em }
i { display: inline-block; width: 18px; margin-right: .4em; vertical-align: middle }
figure { display: inline-block; max-width: 100%; margin: .5em 10px .5em 0; vertical-align: top }
figcaption { font-weight: 600; margin-bottom: .3em; overflow-wrap: anywhere }
figure p { margin: 0; font-size: 12px }
text { font-size: 12px; fill: currentColor }
polyline { fill: none; stroke-width: 2; stroke-linejoin: round }
.scores { display: inline-block; max-width: 100%; overflow-x: auto; margin: .5em 3em 1em 0; vertical-align: top }
.scores table { width: auto; font-variant-numeric: tabular-nums }
.scores th, .scores td { text-align: right; padding: .25em .6em }
.scores tr > :first-child { text-align: left; min-width: 0 }
caption { font-weight: 600; text-align: left; white-space: nowrap }
.grid { stroke: #8884 }
)";

std::string page(const std::string& title, const std::vector<RunLog>& logs) {
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style><h1>{0}</h1>
)",
                                 escaped(title), style);
  const auto add = [&](const char* heading, const std::string& section) {
    if (!section.empty())
      html += fmt::format("<h2>{}</h2>\n{}", heading, section);
  };
  add("Runs", summary_table(logs));
  add("Learning", learning_curves(logs));
  add("Results on held-out rows", assessments(logs));
  add("Where the time went", time_shares(logs));
  add("Replies of the workers", reply_timelines(logs));
  return html + "</html>\n";
}

void run_report(const Context& context, const Arguments& arguments) {
  check_files(context, arguments.logs, {}, arguments.output);
  std::vector<RunLog> logs;
  for (const std::string& path : arguments.logs)
    speaker(context).note_each(logs.emplace_back(read_run_log(context, path)).notes);
  write_text(context, arguments.output, page(arguments.title, logs));
  say(context, "wrote " + arguments.output);
}

} // namespace

void add_report(Command& parent) {
  auto [table, arguments] = parent.add_command("report", "Draw logs as one HTML page", run_report);
  table.add("logs", &arguments->logs, "What --log of a train command wrote")
      .as(Option::Kind::paths)
      .also("logs")
      .required();
  table.add("output", &arguments->output, "[report.html]").also("-o");
  table.add("title", &arguments->title, "[Talus report]");
}

} // namespace talus::app
