/* Every subcommand, option and exit code. */
#include "tui/commands/commands.h"

#include <string.h>

const struct subcommand subcommands[] = {
    {"", command_dashboard, "on-change on", OPERANDS_ANY_TARGETS, "[TARGET...]", "the dashboard",
     "Watch LLM servers start on a fleet of GPU hosts: how far each is, which box holds up the "
     "rest and why, and whether it came up as meant. Press ? in the dashboard for its keys.",
     "coldwatch demo\n"
     "coldwatch gpu01/sglang gpu02/sglang\n"
     "coldwatch 'gpu[01-04]' --expect kv_cache_dtype=bf16\n"
     "coldwatch -c hosts.json @k2\n"},
    {"demo", command_demo, "hosts speed scenario on-change on", OPERANDS_NONE, "",
     "the dashboard on a simulated fleet",
     "Open the dashboard on a simulated fleet. No host is contacted, and every key works.",
     "coldwatch demo\n"
     "coldwatch demo --hosts 1000 --speed 4\n"},
    {"status", command_status, "json follow args on-change on", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "print the state of each service",
     "Print each service's state as soon as every host has answered, and exit 0 whatever it is. "
     "Only stillness that was observed makes a service stuck, so use --follow or wait to see that.",
     "coldwatch status gpu01\n"
     "coldwatch status --json --follow @k2\n"},
    {"wait", command_wait, "timeout json args on-change on", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "wait until all are ready, or one fails",
     "Return the moment the outcome is known: all are ready, or one has failed or is stuck. It "
     "keeps waiting on a stopped service and through a link that drops.",
     "coldwatch wait --timeout 900 @k2 && ./benchmark.sh\n"},
    {"check", command_check, "json args", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "hold the configuration against what was expected",
     "Print each expectation with its result and evidence, the findings, and what was resolved "
     "otherwise than requested. Findings alone do not change the exit code.",
     "coldwatch check gpu01/sglang --expect kv_cache_dtype=bf16 --expect 'kv_tokens=>=1000000'\n"},
    {"logs", command_logs, "follow lines grep previous", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "print the current run's log",
     "Print the end of the current run's log, with secrets masked. The logs of several services "
     "are merged in time order.",
     "coldwatch logs --lines 50 gpu03/sglang\n"
     "coldwatch logs --follow --grep 'NCCL|Traceback' @k2\n"},
    {"restart", command_restart, "yes wait timeout rolling batch drain", OPERANDS_SOME_TARGETS,
     "TARGET...", "restart services, or start stopped ones",
     "Show what would run and what would be lost, ask, and restart. Members of a group are all "
     "stopped before any is started. It is done when each has a new run. With --rolling it takes "
     "one replica at a time, goes on only when that is ready, and exits as wait would.",
     "coldwatch restart gpu03/sglang\n"
     "coldwatch restart --yes --wait @k2\n"
     "coldwatch restart --rolling --batch 2 @chat\n"},
    {"stop", command_stop, "yes timeout", OPERANDS_SOME_TARGETS, "TARGET...", "stop services",
     "Show what would run and what would be lost, ask, and stop. It is done when each has ended.",
     "coldwatch stop gpu03/sglang\n"
     "coldwatch stop --yes @k2\n"},
    {"start", command_start, "yes wait timeout", OPERANDS_SOME_TARGETS, "TARGET...",
     "start services that are down",
     "Show what would run, ask, and start. Services that run already are left alone. It is done "
     "when each of the others has a new run.",
     "coldwatch start gpu03/sglang\n"
     "coldwatch start --yes --wait @k2\n"},
    {"monitor", command_monitor, "json listen on-change on", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "watch with no terminal: print changes, alert, serve metrics",
     "Run until it is stopped, and print each change. It runs --on-change once for each outage "
     "and once for the recovery. With --listen it serves /metrics for Prometheus.",
     "coldwatch monitor --on-change ./alert.sh @chat\n"
     "coldwatch monitor --json --listen 9477\n"},
    {"explain", command_explain, "json args engine", OPERANDS_SOME_FILES, "FILE...|FOLDER|-",
     "read the saved log of one node, or of several",
     "Read a saved log and print its last run's state, phases, cause, advice and configuration. "
     "Given the logs of several nodes, as files, a folder or one shared file, it says which node "
     "failed and which only followed.",
     "coldwatch explain server.log\n"
     "coldwatch explain node0.log node1.log\n"
     "journalctl -u sglang | coldwatch explain --json -\n"},
    {"history", command_history, "json", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "list each service's starts",
     "Print each service's last 200 starts, the newest first: when, how it ended, its time to "
     "ready by phase, what changed, and the tokens a second that it reached.",
     "coldwatch history gpu01/sglang\n"},
    {"diff", command_diff, "json engine", OPERANDS_TWO_STARTS, "A B", "compare two starts",
     "Print the settings, environment and versions in which two starts differ, and their times by "
     "phase. Each is HOST/SERVICE for its newest start, HOST/SERVICE~N for the Nth before that, or "
     "a saved log.",
     "coldwatch diff gpu01/sglang~1 gpu01/sglang\n"
     "coldwatch diff last-week.log gpu02/sglang\n"},
    {"init", command_init, "", OPERANDS_SOME_TARGETS, "HOST...",
     "print a fleet file from what runs there",
     "Find the inference servers on the hosts, and print them as a fleet file.",
     "coldwatch init 'gpu[01-04]' >~/.config/coldwatch/hosts.json\n"},
    {"doctor", command_doctor, "", OPERANDS_ANY_TARGETS, "[TARGET...]",
     "say what works on each host, and how to fix the rest",
     "Try each thing that coldwatch needs on each host, and print the fix for what fails.",
     "coldwatch doctor gpu01\n"},
    {"replay", command_replay, "speed", OPERANDS_ONE_FILE, "FILE",
     "the dashboard, from a recording", "Play what --record wrote, with pause, speed and seek.",
     "coldwatch wait --record start.cwr @k2\n"
     "coldwatch replay --speed 10 start.cwr\n"},
    {"report", command_report, "live", OPERANDS_ONE_FILE, "FILE",
     "a recording, or the fleet now, as a Markdown post-mortem",
     "Print a recording's verdict, timelines, cause, configuration differences and GPU state. With "
     "--live it takes targets in place of a file, and adds the stacks of a group that is stuck.",
     "coldwatch report start.cwr >post-mortem.md\n"
     "coldwatch report --live @k2 >post-mortem.md\n"},
    {"generate", command_generate, "", OPERANDS_ONE_WORD, "man|bash|zsh|fish",
     "print the man page or a shell's completions",
     "Print the man page, or the completions for a shell. The package installs all of them.",
     "coldwatch generate man | man -l -\n"},
    {0},
};

#define AT(member) offsetof(struct options, member)

const struct flag flags[] = {
    {"config", 'c', FLAG_FILE, AT(selection.fleet_file), "FILE", true,
     "the fleet file (default: ~/.config/coldwatch/hosts.json)"},
    {"ssh-config", 'F', FLAG_FILE, AT(ssh_config), "FILE", true, "the ssh config, as for ssh -F"},
    {"expect", 0, FLAG_EXPECT, 0, "KEY=VALUE", true,
     "check a fact or an engine argument; VALUE may begin with >=, <=, >, <, != or ~"},
    {"via", 0, FLAG_TEXT, AT(selection.via), "WORDS", true,
     "put these before every command on the hosts, such as 'pct exec 129 --'"},
    {"process", 0, FLAG_TEXT, AT(selection.process), "PATTERN", true,
     "which of the processes that write a log file is its server"},
    {"kubeconfig", 0, FLAG_FILE, AT(selection.kubeconfig), "FILE", true,
     "the kubeconfig for k8s: targets, as for kubectl"},
    {"context", 0, FLAG_TEXT, AT(selection.context), "NAME", true, "its context, as for kubectl"},
    {"selector", 'l', FLAG_TEXT, AT(selection.selector), "LABELS", true,
     "only the pods with these labels, such as app=llm"},
    {"sudo", 0, FLAG_SWITCH, AT(selection.sudo), NULL, true, "run commands there under sudo -n"},
    {"readonly", 0, FLAG_SWITCH, AT(readonly), NULL, true, "turn every action off"},
    {"record", 0, FLAG_FILE, AT(record), "FILE", true, "write what is seen to a new file"},
    {"theme", 0, FLAG_TEXT, AT(theme), "NAME", true, "the dashboard's colours"},
    {"help", 'h', FLAG_SWITCH, AT(help), NULL, true, "print help; after a command, that command's"},
    {"version", 'V', FLAG_SWITCH, AT(version), NULL, true, "print the version"},
    {"json", 0, FLAG_SWITCH, AT(json), NULL, false, "print JSON"},
    {"args", 0, FLAG_SWITCH, AT(args), NULL, false, "put the engine's arguments in the JSON"},
    {"follow", 'f', FLAG_SWITCH, AT(follow), NULL, false, "go on, and print what is new"},
    {"lines", 'n', FLAG_COUNT, AT(lines), "N", false, "the last N lines of each (default: 1000)"},
    {"grep", 0, FLAG_TEXT, AT(grep), "RE", false, "only lines that match this PCRE2 pattern"},
    {"timeout", 0, FLAG_AMOUNT, AT(timeout_s), "S", false, "exit 124 after waiting S seconds"},
    {"yes", 'y', FLAG_SWITCH, AT(yes), NULL, false, "do not ask; needed without a terminal"},
    {"wait", 0, FLAG_SWITCH, AT(wait), NULL, false, "then wait for the new run, as wait does"},
    {"engine", 0, FLAG_TEXT, AT(engine), "E", false, "read it as this engine's log"},
    {"hosts", 0, FLAG_COUNT, AT(hosts), "N", false, "simulate this many hosts"},
    {"speed", 0, FLAG_AMOUNT, AT(speed), "X", false, "run X times as fast as real time"},
    {"scenario", 0, FLAG_TEXT, AT(scenario), "NAME", false, "play this situation"},
    {"on-change", 0, FLAG_TEXT, AT(on_change), "COMMAND", false,
     "run this when a state changes, with the facts in COLDWATCH_* variables"},
    {"on", 0, FLAG_STATES, AT(on_states), "STATE,...", false,
     "the states that run --on-change (default: ready,failed,stuck; monitor adds the other "
     "outages)"},
    {"listen", 0, FLAG_TEXT, AT(listen), "[ADDRESS:]PORT", false,
     "serve /metrics there; a bare port means loopback"},
    {"previous", 0, FLAG_SWITCH, AT(previous), NULL, false, "the run before the current one"},
    {"live", 0, FLAG_SWITCH, AT(live), NULL, false, "report on these targets as they are now"},
    {"rolling", 0, FLAG_SWITCH, AT(rolling), NULL, false,
     "one replica at a time, each until it is ready"},
    {"batch", 0, FLAG_COUNT, AT(batch), "N", false, "with --rolling, N replicas at a time"},
    {"drain", 0, FLAG_AMOUNT, AT(drain_s), "S", false,
     "with --rolling, wait up to S seconds for requests in flight (default: 30)"},
    {0},
};

const struct exit_meaning exit_meanings[] = {
    {EXIT_DONE, "done; for wait, all are ready; for check, all pass"},
    {EXIT_FAILED, "a service failed, or an action did"},
    {EXIT_USAGE, "bad usage or fleet file"},
    {EXIT_STUCK, "stuck"},
    {EXIT_CHECK, "a check failed, or could not be decided"},
    {EXIT_UNREACHABLE, "a host is unreachable or refused us"},
    {EXIT_TIMEOUT, "--timeout passed"},
    {0},
};

const char targets_help[] =
    "A TARGET is HOST, HOST/SERVICE, @GROUP, @DEPLOYMENT or @TAG; globs and ranges such as "
    "'gpu[01-04]' work. A host that is in no fleet file is an ssh destination: SERVICE names its "
    "unit, and without one its services are discovered. Other kinds are named as "
    "HOST/container:NAME, HOST/user_unit:NAME and HOST/log:/PATH. A Slurm job is LOGIN/job:NAME or "
    "LOGIN/job:ID, and pods are k8s:NAMESPACE or k8s:NAMESPACE/WORKLOAD. With no target, all of "
    "the fleet file is meant.";

bool subcommand_owns_flag(const struct subcommand *subcommand, const struct flag *flag)
{
    for (const char *word = subcommand->flags; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (length == strlen(flag->name) && strncmp(word, flag->name, length) == 0)
            return true;
        word += length;
    }
    return false;
}
