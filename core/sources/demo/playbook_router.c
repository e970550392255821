/* A start of SGLang's router. */
#include "core/sources/demo/playbook.h"

#define ROUTER_LOG "${date} ${time}  INFO smg::server: src/server.rs:612: "

static const struct step steps[] = {
    {.phase = PHASE_LAUNCH, .work = WORK_IMPORT, .seconds = 2},
    {PHASE_LAUNCH, EVERY_NODE,
     ROUTER_LOG "Starting router on 0.0.0.0:${port} | mode: ${routing} | policy: RoundRobin\n",
     .work = WORK_CONNECT, .seconds = 2, .listens = true},
    {PHASE_SERVING, HEAD_NODE,
     ROUTER_LOG "Router ready | workers: []\n" ROUTER_LOG
                "Starting server on 0.0.0.0:${port}\n" ROUTER_LOG "Activated 1 worker(s)\n",
     .work = WORK_WAIT},
};

const struct playbook playbook_router = {
    .command_line = "/opt/llm/venv/bin/python -m sglang_router.launch_router --port ${port}",
    .rank_title = "sglang::router",
    .port = 8000,
    .steps = steps,
    .statistics = "${date} ${time}  INFO http_request{method=GET uri=/health status_code=200}: "
                  "smg::response: finished processing request\n",
    .statistics_period_ms = 10000,
    .stopping = ROUTER_LOG "Received terminate signal, starting graceful shutdown\n",
};
