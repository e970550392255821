#include "core/config/selection.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/base/files.h"
#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/pattern.h"
#include "core/config/fleet_file.h"
#include "core/config/targets.h"
#include "core/engines/settings/checks.h"
#include "core/kinds/manager.h"

static bool read_listed(const struct selection *selection, struct fleet_spec *listed,
                        struct error *error)
{
    const char *given = selection->fleet_file;
    char *path = given ? files_expand_home(given) : files_config_path("hosts.json");
    struct stat status;
    /* For `coldwatch init HOST > hosts.json`, the shell has just made the default file, empty. */
    bool missing = stat(path, &status) == 0 ? !given && status.st_size == 0
                                            : errno == ENOENT || errno == ENOTDIR;
    bool sound = true;
    if (!missing) {
        struct jsonfile *file = jsonfile_read(path, error);
        sound = file && fleet_file_read(file, selection->profiles, listed, error);
        jsonfile_free(file);
    } else if (given) {
        sound = error_set(error,
                          "%s: no such file; check the path, or write a fleet file with "
                          "`coldwatch init HOST... > FILE`",
                          path);
    }
    free(path);
    return sound;
}

static void expect_everywhere(struct fleet_spec *fleet, const char *key, const char *value)
{
    for (size_t h = 0; h < fleet->host_count; h++) {
        struct host_spec *host = &fleet->hosts[h];
        expectations_set(&host->expect, &host->expect_count, key, value);
        for (size_t i = 0; i < host->service_count; i++)
            expectations_set(&host->services[i].expect, &host->services[i].expect_count, key,
                             value);
    }
}

static bool apply_expect(struct fleet_spec *fleet, const char *text, struct error *error)
{
    struct expectation expected;
    if (!check_parse(text, &expected, error))
        return false;
    expect_everywhere(fleet, expected.key, expected.value);
    free(expected.key);
    free(expected.value);
    return true;
}

static bool apply_via(struct fleet_spec *fleet, const char *text, struct error *error)
{
    struct names words = {0};
    struct error cause;
    bool sound = names_split_words(text, &words, &cause) &&
                 (!words.count || names_check(words.items[0], "the program", &cause));
    for (size_t i = 0; sound && i < fleet->host_count; i++) {
        struct host_spec *host = &fleet->hosts[i];
        mem_free_strings(host->via, host->via_count);
        host->via = mem_copy_strings(words.items, words.count);
        host->via_count = words.count;
    }
    names_clear(&words);
    return sound || error_set(error, "--via: %s", cause.text);
}

static bool apply_process(struct fleet_spec *fleet, const char *text, struct error *error)
{
    struct error cause;
    struct pattern *pattern = pattern_new(text, PATTERN_PLAIN, &cause);
    if (!pattern)
        return error_set(error, "--process: %s", cause.text);
    pattern_free(pattern);
    bool has_log = false;
    for (size_t h = 0; h < fleet->host_count; h++) {
        for (size_t i = 0; i < fleet->hosts[h].service_count; i++) {
            struct service_spec *service = &fleet->hosts[h].services[i];
            if (!manager_of(service->kind)->has_own_commands)
                continue;
            mem_set_string(&service->process, text);
            has_log = true;
        }
    }
    return has_log || error_set(error, "--process goes only with a log-file service; name one, "
                                       "such as gpu01/log:/srv/run.log");
}

static bool apply_cluster_options(struct fleet_spec *fleet, const struct selection *selection,
                                  struct error *error)
{
    bool has_cluster = false;
    for (struct host_spec *host = fleet->hosts; host < fleet->hosts + fleet->host_count; host++) {
        if (!host->is_cluster)
            continue;
        has_cluster = true;
        host->sudo = false;
        mem_free_strings(host->via, host->via_count);
        host->via = NULL;
        host->via_count = 0;
        host->kubeconfig = selection->kubeconfig ? files_expand_home(selection->kubeconfig) : NULL;
        for (size_t i = 0; i < host->service_count; i++) {
            if (selection->context)
                mem_set_string(&host->services[i].context, selection->context);
            if (selection->selector)
                mem_set_string(&host->services[i].selector, selection->selector);
        }
    }
    return has_cluster || !selection->selector ||
           error_set(error,
                     "--selector chooses among pods; name their namespace too, as in k8s:default");
}

static bool expects_no_secret(const struct profiles *profiles, const struct fleet_spec *fleet,
                              struct error *error)
{
    bool sound = true;
    for (size_t h = 0; sound && h < fleet->host_count; h++) {
        const struct host_spec *host = &fleet->hosts[h];
        sound = check_refuse_secrets(profiles, host->expect, host->expect_count, error);
        for (size_t i = 0; sound && i < host->service_count; i++)
            sound = check_refuse_secrets(profiles, host->services[i].expect,
                                         host->services[i].expect_count, error);
    }
    return sound;
}

bool selection_resolve(const struct selection *selection, struct fleet_spec *fleet,
                       struct error *error)
{
    struct fleet_spec listed = {0};
    *fleet = (struct fleet_spec){0};
    bool sound = read_listed(selection, selection->target_count ? &listed : fleet, error);
    for (size_t i = 0; sound && i < selection->target_count; i++)
        sound = targets_add(&listed, selection->targets[i], fleet, error);
    for (size_t i = 0; sound && i < selection->expect_count; i++)
        sound = apply_expect(fleet, selection->expects[i], error);
    sound = sound && (!selection->profiles || expects_no_secret(selection->profiles, fleet, error));
    sound = sound && (!selection->via || apply_via(fleet, selection->via, error));
    sound = sound && (!selection->process || apply_process(fleet, selection->process, error));
    for (size_t i = 0; i < fleet->host_count; i++)
        fleet->hosts[i].sudo |= selection->sudo;
    sound = sound && apply_cluster_options(fleet, selection, error);
    fleet_spec_clear(&listed);
    if (!sound)
        fleet_spec_clear(fleet);
    return sound;
}
