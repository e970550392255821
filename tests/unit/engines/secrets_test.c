#include "core/engines/match/secrets.h"

#include <string.h>

#include "core/base/mem.h"
#include "tests/support/log_parsing.h"
#include "tests/support/test.h"

static void assert_masked(void **state, struct secrets_state *secrets, const char *text,
                          const char *wanted)
{
    struct strbuf line = {0};
    strbuf_puts(&line, text);
    secrets_mask(*state, secrets, &line);
    assert_string_equal(line.data, wanted);
    secrets_mask(*state, NULL, &line);
    assert_string_equal(line.data, wanted);
    strbuf_free(&line);
}

static void secrets_are_masked_in_every_form(void **state)
{
    static const char *const lines[][2] = {
        {"(api_key='k, tp=1)', admin_api_key=\"it's\", ssl_keyfile_password='a\\'b', tp=2)",
         "(api_key='***', admin_api_key=\"***\", ssl_keyfile_password='***', tp=2)"},
        {"{'api_key': ['k]1', 'k2'], 'hf_token': 'k', 'port': 1}",
         "{'api_key': [***], 'hf_token': '***', 'port': 1}"},
        {"extra='{\"secret_key\": \"k\", \"token\": \"k\", \"n\": 1}'",
         "extra='{\"secret_key\": \"***\", \"token\": \"***\", \"n\": 1}'"},
        {"\"{\\\"password\\\": \\\"k\\\"}\"", "\"{\\\"password\\\": \\\"***\\\"}\""},
        {"api_key='cut off here", "api_key='***"},
        {"vllm serve m --api-key k1 k2 --port 1", "vllm serve m --api-key *** --port 1"},
        {"x --admin-api-key=k --hf-token 'k k' -hft k ; y",
         "x --admin-api-key=*** --hf-token '***' -hft *** ; y"},
        {"env HF_TOKEN=k VLLM_API_KEY=k AWS_SECRET_ACCESS_KEY=k x",
         "env HF_TOKEN=*** VLLM_API_KEY=*** AWS_SECRET_ACCESS_KEY=*** x"},
        {"map[HTTPS_PROXY:http://me:p@ss@proxy:3128 A:1]",
         "map[HTTPS_PROXY:http://me:***@proxy:3128 A:1]"},
        {"Authorization: Bearer abcdef123", "Authorization: Bearer ***"},
        {"GET /v1/x?token=k&n=1", "GET /v1/x?token=***&n=1"},
        {"with hf_abcdefghijklmnopqrstuvwxyz0123 given", "with hf_*** given"},
        {"Cookie: session=k; theme=dark", "Cookie: ***"},
        {"{'set-cookie': 'id=k; Path=/', 'n': 1}", "{'set-cookie': '***', 'n': 1}"},
        {"got eyJhbGciOiJIUzI1NiJ9.e30abcdef.c2lnbmF0dXJl back", "got eyJ*** back"},
        {"api_key: Some(\"k\"), port: 1", "api_key: Some(\"***\"), port: 1"},
    };
    static const char *const innocent[] = {
        "api_key=None, 'hf_token': True, max_total_tokens=5, mask_token=<m>, #new-token: 1",
        "--api-key-file /keys --tokenizer t --max-tokens 5 http://host:80/a@b",
        "Prefill batch. #new-seq: 1, #new-token: 8192, #cached-token: 0, token usage: 0.00",
        "Decode batch. #running-req: 1, #token: 12345678, gen throughput (token/s): 91.20",
        "Avg prompt throughput: 10.0 tokens/s, GPU KV cache size: 1,234,567 tokens",
        "max_num_batched_tokens=8192, MAX_TOKENS=512 MAX_TOKEN=512 tokenizer='Qwen/Qwen3-8B'",
        "{\"prompt_tokens\": 5, \"eos_token\": \"<|im_end|>\", \"bos_token_id\": 1, \"token\": 42}",
        "print_info: BOS token        = 151643 '<|endoftext|>'",
        "print_info: EOS token = 2 '</s>'",
        "pad_token='<pad>', EOS_TOKEN=</s>, time_per_output_token=12.5ms",
        "KeyError: 'model.layers.0.self_attn.k_proj.weight'",
        "Unexpected key: model.layers.10.mlp.weight, missing key: layers_0.q_proj",
        "attention.key_length u32 = 128, num_key_value_heads=8, sorted(x, key=len)",
        "cache_key=0a1b2c3d4e5f, ssl_keyfile='/etc/key1234.pem', PUBLIC_KEY=abc",
        "Invalid API key provided; pass a token or a password to log in",
        "if api_key == expected:",
        "Authorization: required for this model. Bearer authentication failed",
        "task-0123456789abcdef disk-0123456789abcdef flask-sqlalchemy",
        "ssh://git@example.com/a.git mkdir -p /srv",
        "Failed password for root from 127.0.0.1",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_masked(state, NULL, lines[i][0], lines[i][1]);
    for (size_t i = 0; i < COUNT_OF(innocent); i++)
        assert_masked(state, NULL, innocent[i], innocent[i]);

    struct secrets_state secrets = {0};
    assert_masked(state, &secrets, "    api_key: Some(", "    api_key: Some(");
    assert_masked(state, &secrets, "        \"k\",", "        \"***\",");
    assert_masked(state, &secrets, "        \"next\",", "        \"next\",");

    secrets.follows_gap = true;
    assert_masked(state, &secrets, "        \"k\",", "        \"***\",");
    assert_masked(state, &secrets, "        \"next\",", "        \"next\",");
    secrets.follows_gap = true;
    assert_masked(state, &secrets, "  \"dtype\": \"bf16\",", "  \"dtype\": \"bf16\",");
}

static char *filled(const char *form, const char *value)
{
    const char *place = strchr(form, '^');
    return mem_printf("%.*s%s%s", (int)(place - form), form, value, place + 1);
}

/* A ^ stands for the secret. */
static const char *const forms[] = {
    "HF_TOKEN = \"^\"",
    "export HUGGING_FACE_HUB_TOKEN=^",
    "TOKEN=^",
    "os.environ[\"HF_TOKEN\"] = \"^\"",
    "os.environ['WANDB_API_KEY']='^'",
    "Environment=\"NGC_API_KEY=^\"",
    "OPENAI_KEY=^",
    "DB_PASS=^",
    "MYSQL_PWD=^",
    "PGPASSWORD=^ psql",
    "GITHUB_TOKEN: ^",
    "  token: ^",
    "token = '^'",
    "use_auth_token='^'",
    "login(token=\"^\")",
    "vault_token=^",
    "{\"accessToken\":\"^\"}",
    "{\"refresh_token\": \"^\"}",
    "{\"idToken\": \"^\"}",
    "{\"secretAccessKey\":\"^\"}",
    "{\"SecretAccessKey\": \"^\", \"Expiration\": 1}",
    "{\"clientSecret\":\"^\"}",
    "{\"apiKey\": \"^\"}",
    "{\"key\": \"^\"}",
    "{'Password': '^'}",
    ":api_key => \"^\"",
    "aws_secret_access_key = ^",
    "client-secret: ^",
    "passphrase=^",
    "api.key=^",
    "wandb.login(key=\"^\")",
    "api_key=SecretStr('^')",
    "AccountName=me;AccountKey=^",
    "SharedAccessKey=^",
    "Server=db;Pwd=^",
    "X-API-KEY: ^",
    "x-api-key: ^",
    "curl -H 'Api-Key: ^' localhost",
    "X-Auth-Token: ^",
    "PRIVATE-TOKEN: ^",
    "x-amz-security-token: ^",
    "Ocp-Apim-Subscription-Key: ^",
    "Authorization: Token ^",
    "Authorization: Basic ^",
    "authorization: ApiKey ^",
    "Authorization: ^",
    "Proxy-Authorization: Basic ^",
    "{'Authorization': 'Bearer ^'}",
    "(b'authorization', b'Token ^')",
    "x --wandb-api-key ^ --port 1",
    "x --access-token ^ --port 1",
    "x --client-secret=^ --port 1",
    "x --redis-password ^ --port 1",
    "wandb login ^",
    "wandb login --relogin ^",
    "huggingface-cli login --token ^",
    "hf auth login --token ^",
    "docker login -u me -p ^ registry",
    "echo ^ | docker login --password-stdin",
    "sshpass -p ^ ssh gpu01",
    "aws configure set aws_secret_access_key ^",
    "curl -u me:^ localhost",
    "machine example.com login me password ^",
    "git clone https://^@example.com/a.git",
    "https://oauth2:^@example.com",
    "redis://:^@cache:6379",
    "https://example.com/a?X-Amz-Signature=^&n=1",
    "https://example.com/a?X-Goog-Signature=^",
    "https://example.com/a?X-Amz-Security-Token=^&n=1",
    "https://example.com/a?Expires=1&Signature=^",
    "https://example.com/a?sv=1&sig=^&n=1",
    "GET /v1/models?key=^ HTTP/1.1",
    "using sk-^ now",
    "using sk-proj-^ now",
    "using sk-ant-^ now",
    "using ghp_^ now",
    "using github_pat_^ now",
    "using glpat-^ now",
    "using xoxb-^ now",
    "using nvapi-^ now",
    "using gsk_^ now",
    "using AKIA^ now",
};

static void the_forms_of_scripts_and_logs_lose_only_the_secret(void **state)
{
    static const char *const secrets[] = {"Zq7RtY2mPx9LwV4nKb8Hs3Dc",
                                          "0f3a9c1e5b7d2468ace013579bdf2468"};
    for (size_t i = 0; i < COUNT_OF(forms) * COUNT_OF(secrets); i++) {
        char *text = filled(forms[i / COUNT_OF(secrets)], secrets[i % COUNT_OF(secrets)]);
        char *wanted = filled(forms[i / COUNT_OF(secrets)], "***");
        assert_masked(state, NULL, text, wanted);
        free(wanted);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked_in_every_form),
        cmocka_unit_test(the_forms_of_scripts_and_logs_lose_only_the_secret),
    };
    return cmocka_run_group_tests(tests, log_parsing_load_profiles, log_parsing_free_profiles);
}
