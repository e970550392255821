/* The models, hardware and faults that scenarios are made of. */
#ifndef CW_SOURCES_DEMO_SCENARIO_PARTS_H
#define CW_SOURCES_DEMO_SCENARIO_PARTS_H
#include "core/sources/demo/scenario.h"

#define XID_79                                                                                     \
    "NVRM: Xid (PCI:0000:${bus}:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the " \
    "bus."

extern const struct sim_model model_kimi, model_deepseek, model_qwen, model_glm, model_llama,
    model_mistral;
extern const struct sim_hardware hardware_rtx, hardware_h100, hardware_h200, hardware_small,
    hardware_edge;

extern const struct fault fault_blocked_read, fault_slow_disk, fault_hung_rank, fault_hung_capture,
    fault_hung_nccl, fault_hung_queue, fault_stopped, fault_unreachable, fault_restarted,
    fault_probe_kill, fault_queued, fault_firewall, fault_corrupt_shard, fault_gpu_oom, fault_xid,
    fault_gpu_lost, fault_no_device, fault_oom_kill, fault_gpu_busy, fault_port_in_use,
    fault_import_error, fault_weights_oom;

extern const char traffic_prefill[], traffic_errors[], traffic_prefill_failing[],
    traffic_decode_failing[];
#endif
