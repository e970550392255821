#include "tests/support/test.h"

#include "core/base/unknown.h"
#include "core/collect/gpu/amd_gpus.h"
#include "core/collect/gpu/nvidia_smi.h"

#define ROW(index, count, used, state, reasons, ecc, recovery)                                     \
    index ", " count ", GPU-" index ", 00000000:A" index ":00.0, " used ", 81559, [N/A], 631.95, " \
          "700.00, 59, [N/A], " state ", " reasons ", " ecc ", Disabled, " recovery                \
          ", 580.95.05, H100, rev 2\n"
#define HEALTHY(index, count) ROW(index, count, "19818", "P0", "0x4", "0", "None")

static void a_row_gives_figures_and_unknowns(void **state)
{
    (void)state;
    struct gpu_report report;
    nvidia_smi_parse_gpus("WARNING: infoROM is corrupted\n" HEALTHY("0", "1"), 14, &report);
    const struct gpu_sample *gpu = report.items;
    assert_int_equal(report.count, 1);
    assert_string_equal(report.driver, "580.95.05");
    assert_string_equal(gpu->name, "H100, rev 2");
    assert_string_equal(gpu->bus_id, "0000:a0:00.0");
    assert_int_equal(gpu->memory_used_mib, 19818);
    assert_int_equal(gpu->power_w, 632);
    assert_false(is_known(gpu->utilization));
    assert_false(*gpu->fault || *gpu->warning || *report.error);
}

static void faults_and_warnings_are_sentences(void **state)
{
    (void)state;
    struct gpu_report report;
    nvidia_smi_parse_gpus(ROW("0", "4", "1", "[GPU requires reset]", "0x0", "0", "None")
                              ROW("1", "4", "1", "P0", "0x0", "0", "Reboot")
                                  ROW("2", "4", "1", "P0", "0x0000000000000040", "0", "None")
                                      ROW("3", "4", "1", "P0", "0x0", "2", "None"),
                          0, &report);
    assert_contains(report.items[0].fault, "reset");
    assert_contains(report.items[1].fault, "reboot");
    assert_contains(report.items[2].warning, "heat");
    assert_contains(report.items[3].warning, "2 uncorrected ECC errors");
    nvidia_smi_parse_gpus(ROW("0", "4", "1", "P0", "0x0", "0", "Drain P2P"), 0, &report);
    assert_contains(report.items[0].fault, "peer-to-peer");
}

static void a_lost_gpu_stands_beside_its_survivors(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "Unable to determine the device handle for GPU1: 0000:A1:00.0: Unknown Error\n" HEALTHY(
            "0", "3") HEALTHY("2", "3"),
        "Unable to determine the device handle for GPU 0000:A1:00.0: GPU is lost.\n" HEALTHY(
            "0", "3") HEALTHY("2", "3"),
        HEALTHY("0", "3") HEALTHY("2", "3"),
    };
    for (size_t i = 0; i < 3; i++) {
        struct gpu_report report;
        nvidia_smi_parse_gpus(texts[i], 0, &report);
        assert_int_equal(report.count, 3);
        assert_contains(report.items[1].fault, "lost");
        assert_string_equal(report.items[1].bus_id, i < 2 ? "0000:a1:00.0" : "");
        assert_false(is_known(report.items[1].memory_used_mib) || *report.items[2].fault);
    }
}

static void an_error_is_explained_or_quoted_clean(void **state)
{
    (void)state;
    struct gpu_report report;
    nvidia_smi_parse_gpus("Failed to initialize NVML: Driver/library version mismatch\n", 18,
                          &report);
    assert_contains(report.error, "reboots");
    nvidia_smi_parse_gpus("\x1b[2Jnew trouble\n", 3, &report);
    assert_contains(report.error, "(exit 3): new trouble");
}

static void unified_memory_is_the_sum_of_its_processes(void **state)
{
    (void)state;
    struct gpu_report report;
    struct gpu_process processes[GPU_PROCESSES_MAX];
    nvidia_smi_parse_gpus(
        "0, 1, GPU-0, 0000000F:01:00.0, [N/A], [N/A], 0, 11.17, [N/A], 35, [N/A], "
        "P0, 0x4, [N/A], [N/A], None, 580.1, GB10\n",
        0, &report);
    struct gpu_identity gpus[GPUS_MAX];
    gpu_report_identify(&report, gpus);
    size_t count =
        nvidia_smi_parse_processes("GPU-0, 7, 100, /usr/bin/py\nthon\nGPU-0, 8, 20, [Not Found]\n",
                                   gpus, report.count, processes);
    assert_int_equal(count, 2);
    assert_string_equal(processes[0].name, "py");
    assert_int_equal(processes[1].owner, OWNER_UNKNOWN);
    gpu_report_share_ram(&report, processes, count, 1000);
    assert_int_equal(report.items[0].memory_used_mib, 120);
    assert_int_equal(report.items[0].memory_total_mib, 1000);
}

static void amd_cards_come_in_bus_order(void **state)
{
    (void)state;
    char text[] = "/c0/uevent:PCI_SLOT_NAME=0000:c1:00.0\n/c0/mem_info_vram_used:1048576\n"
                  "/c0/mem_info_vram_total:536870912\n/c0/mem_info_gtt_used:2097152\n"
                  "/c0/mem_info_gtt_total:1073741824\n/c1/uevent:PCI_SLOT_NAME=0000:03:00.0\n"
                  "/c1/hwmon/hwmon2/power1_input:150000000\n/c1/hwmon/hwmon2/temp2_input:45000\n";
    struct gpu_report report;
    amd_gpus_parse(text, &report);
    assert_int_equal(report.count, 2);
    assert_int_equal(report.items[0].power_w, 150);
    assert_int_equal(report.items[0].temperature_c, 45);
    assert_false(is_known(report.items[0].memory_used_mib));
    assert_int_equal(report.items[1].memory_used_mib, 3);
    assert_int_equal(report.items[1].memory_total_mib, 1536);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_gives_figures_and_unknowns),
        cmocka_unit_test(faults_and_warnings_are_sentences),
        cmocka_unit_test(a_lost_gpu_stands_beside_its_survivors),
        cmocka_unit_test(an_error_is_explained_or_quoted_clean),
        cmocka_unit_test(unified_memory_is_the_sum_of_its_processes),
        cmocka_unit_test(amd_cards_come_in_bus_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
