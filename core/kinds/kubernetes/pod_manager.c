/* A server in a Kubernetes pod. */
#include <string.h>

#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/kubernetes/cluster.h"
#include "core/kinds/manager.h"
#include "core/kinds/nodes/agent.h"

static void add_parts(struct watched_service *service)
{
    agent_part_add(service, "container_root", "");
}

static void describe(const struct control *control, struct strbuf *out)
{
    const char *home = control->spec->placed.home, *run_id = control->state->run_id;
    strbuf_printf(out, "kubectl delete pod %s -n %s", control->spec->name,
                  home ? cluster_namespace(home) : "");
    if (run_id)
        strbuf_printf(out, " (uid %.*s)", (int)strcspn(run_id, "/"), run_id);
}

static bool can_control(const struct control *control, struct error *error)
{
    const struct service_spec *spec = control->spec;
    if (control->verb != ACTION_RESTART)
        return error_set(
            error,
            "%s/%s is a pod, which can only be restarted; to %s its workload, use `kubectl scale`",
            control->host, spec->name, control->verb_word);
    return true;
}

static void set_doctor_variables(const struct host_spec *host, const struct service_spec *spec,
                                 struct strbuf *script)
{
    remote_set(script, "kubeconfig", host->kubeconfig);
    remote_set(script, "context", spec->context);
    remote_set(script, "namespace", cluster_namespace(host->name));
    remote_set(script, "selector", spec->selector);
}

static const struct scheduler kubernetes = {
    .limit_finding = FINDING_PROBE_TOO_SHORT,
    .names_members = true,
    .open = clusters_open,
    .close = clusters_close,
    .set_doctor_variables = set_doctor_variables,
};

const struct manager pod_manager = {
    .has_own_ports = true,
    .scheduler = &kubernetes,
    .scripts = "pods.sh",
    .add_parts = add_parts,
    .doctor_script = "examine_pods.sh",
    .describe = describe,
    .can_control = can_control,
};
