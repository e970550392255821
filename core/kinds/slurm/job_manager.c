/* A server in a Slurm job. */
#include <string.h>

#include "core/base/text.h"
#include "core/kinds/candidates.h"
#include "core/kinds/manager.h"
#include "core/kinds/nodes/agent.h"
#include "core/kinds/slurm/job.h"

static const char *id_in(const char *target)
{
    return target ? strrchr(target, ':') + 1 : "";
}

/* On a node it is the service of an agent, and on a login host it says which jobs to ask for. */
static void add_parts(struct watched_service *service)
{
    if (service->spec.placed.home)
        agent_part_add(service, "slurm_processes", id_in(service->spec.placed.target));
    else
        job_queue_ask_for(service->host, &service->spec);
}

static void list(struct candidates *search)
{
    for (size_t i = 0; i < search->line_count; i++)
        if (text_equal(search->lines[i], "slurm login"))
            candidates_add(search, SERVICE_JOB, "*");
}

static void describe(const struct control *control, struct strbuf *out)
{
    const char *id = control->spec->placed.restart_id;
    strbuf_printf(out, "scontrol requeue %s", id ? id : "");
}

static bool can_control(const struct control *control, struct error *error)
{
    const struct service_spec *spec = control->spec;
    if (control->verb != ACTION_RESTART)
        return error_set(error, "%s/%s is a Slurm job, which can only be restarted; use `%s`",
                         control->host, spec->name,
                         control->verb == ACTION_STOP ? "scancel" : "sbatch");
    if (control->state->activity == UNIT_QUEUED)
        return error_set(error, "%s/%s is in the queue already, so there is nothing to restart",
                         control->host, spec->name);
    return true;
}

static const struct scheduler slurm = {
    .limit_finding = FINDING_TIME_LIMIT_TOO_SHORT,
    .restart_warning =
        "The job gives up its nodes and waits in the queue again, and its log is truncated.",
};

const struct manager job_manager = {
    .has_own_ports = true,
    .scheduler = &slurm,
    .scripts = "jobs.sh",
    .add_parts = add_parts,
    .list = list,
    .doctor_script = "examine_jobs.sh",
    .describe = describe,
    .can_control = can_control,
};
