/* What users write: fleet files, targets, themes, and the files of ssh. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"
#include "core/config/fleet_file.h"
#include "core/config/targets.h"
#include "core/transport/libssh/known_hosts.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"
#include "tui/commands/history/stored_starts.h"
#include "tui/commands/monitor/metrics_server.h"
#include "tui/draw/theme.h"

static void require_no_option(const char *word)
{
    REQUIRE(!word || (word[0] && word[0] != '-'));
    fuzz_require_clean(word);
}

static void require_sound(const struct fleet_spec *fleet)
{
    REQUIRE(fleet->host_count <= CONFIG_MAX_HOSTS);
    for (size_t i = 0; i < fleet->host_count; i++) {
        const struct host_spec *host = &fleet->hosts[i];
        require_no_option(host->name);
        require_no_option(host->address);
        require_no_option(host->user);
        require_no_option(host->jump);
        for (size_t j = 0; j < host->tag_count; j++)
            fuzz_require_clean(host->tags[j]);
        for (size_t j = 0; j < host->service_count; j++) {
            const struct service_spec *service = &host->services[j];
            fuzz_require_clean(service->name);
            fuzz_require_clean(service->group);
            fuzz_require_clean(service->source);
            if (service->kind != SERVICE_LOG)
                require_no_option(service->source);
            for (size_t k = 0; k < service->expect_count; k++) {
                fuzz_require_clean(service->expect[k].key);
                fuzz_require_clean(service->expect[k].value);
            }
        }
    }
}

static struct fleet_spec read_fleet(const char *text, size_t length)
{
    struct error error;
    struct fleet_spec fleet = {0};
    struct jsonfile *file = jsonfile_parse("hosts.json", text, length, &error);
    if (file && !fleet_file_read(file, fuzz_profiles(), &fleet, &error))
        REQUIRE(fleet.host_count == 0 && strstr(error.text, "hosts.json:"));
    jsonfile_free(file);
    return fleet;
}

void fuzz_fleet_file(char *text, size_t length)
{
    struct fleet_spec fleet = read_fleet(text, length);
    require_sound(&fleet);
    fleet_spec_clear(&fleet);
}

/* Only splits: the address is not looked up. */
static void split_listen_address(const char *place)
{
    const char *port;
    char *address = metrics_place_split(place, &port);
    REQUIRE(!address || (text_to_int(port) > 0 && text_to_int(port) <= UINT16_MAX));
    REQUIRE(!address || strstr(place, address) || text_equal(address, "127.0.0.1"));
    free(address);
}

static void split_start_of_diff(const char *word)
{
    int64_t back;
    char *target = stored_start_split(word, &back);
    REQUIRE(back >= 0 && text_starts_with(word, target));
    REQUIRE(word[strlen(target)] == '~' || (back == 0 && text_equal(word, target)));
    free(target);
}

/* Each line is a target, and is also split as --via, --listen and the words of diff are. */
void fuzz_targets(char *text, size_t length)
{
    (void)length;
    static const char file[] =
        "{\"hosts\": [\"gpu09\", {\"name\": \"gpu[01-02]\", \"tags\": "
        "[\"rack\"], \"services\": [{\"unit\": \"llm\", \"group\": \"k2\"}]}]}";
    struct fleet_spec listed = read_fleet(file, strlen(file));
    struct fleet_spec chosen = {0};
    struct error error;
    bool is_good = true;
    for (const char *line; is_good && (line = tokens_line(&text));) {
        struct names words = {0};
        names_split_words(line, &words, &error);
        names_clear(&words);
        split_listen_address(line);
        split_start_of_diff(line);
        is_good = targets_add(&listed, line, &chosen, &error);
    }
    if (is_good)
        require_sound(&chosen);
    fleet_spec_clear(&chosen);
    fleet_spec_clear(&listed);
}

void fuzz_theme(char *text, size_t length)
{
    static const int palettes[] = {0, 8, 16, 256};
    struct themes themes = {0};
    struct error error;
    REQUIRE(themes_load(&themes, NULL, &error));
    if (themes_add(&themes, "mine.json", text, length, &error)) {
        for (unsigned role = 0; role < STYLE_ROLE_COUNT; role++) {
            for (size_t i = 0; i < COUNT_OF(palettes); i++) {
                struct look look = theme_look(&themes.items[themes.count - 1], role, palettes[i]);
                REQUIRE(look.foreground < palettes[i] && look.background < palettes[i]);
            }
        }
    }
    themes_clear(&themes);
}

static void take_standing(void *holds_key, const struct known_hosts_result *result)
{
    REQUIRE(result->standing != HOST_KEY_KNOWN || holds_key);
}

void fuzz_known_hosts(char *text, size_t length)
{
    static const struct host_key key = {"ssh-ed25519", "AAAAkey"};
    scratch_write("known_hosts", text, length);
    struct ssh_settings *settings = ssh_settings_parse(
        "user root\nhostname gpu01\nport 2222\nuserknownhostsfile known_hosts\n", "gpu01");
    uv_loop_t loop = {0};
    uv_loop_init(&loop);
    known_hosts_search(&loop, settings, &key, false, take_standing,
                       memmem(text, length, key.base64, strlen(key.base64)));
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&loop) == 0);
    ssh_settings_free(settings);
}

/* Only reads: no file or socket that the text names is opened. */
void fuzz_ssh_settings(char *text, size_t length)
{
    (void)length;
    struct ssh_settings *settings = ssh_settings_parse(text, "gpu01");
    if (!settings)
        return;
    struct names paths = {0};
    ssh_settings_paths(settings, "identityfile", &paths);
    ssh_settings_paths(settings, "userknownhostsfile", &paths);
    names_clear(&paths);
    REQUIRE(ssh_settings_get(settings, "hostname") && ssh_settings_connect_ms(settings) > 0);
    ssh_settings_beyond_libssh(settings);
    free(ssh_settings_proxy_command(settings));
    free(ssh_settings_agent(settings));
    free(ssh_settings_account(settings));
    ssh_settings_free(settings);
}
