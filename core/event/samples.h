/* What is measured on a host and its GPUs. Unknown figures are UNKNOWN; text is clean.
 * These structs hold no pointers, so they are copied by assignment. */
#ifndef CW_EVENT_SAMPLES_H
#define CW_EVENT_SAMPLES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GPUS_MAX = 64, HOST_ADDRESSES_MAX = 16, ADDRESS_SIZE = 48 };

/* What rarely changes; sent after each connect and when it does. */
struct host_info {
    char hostname[128];
    char boot_id[40];
    char login[40]; /* The user that commands run as. */
    char gpu_driver[32];
    int64_t mtu; /* The largest among the physical links that are up. */
    char addresses[HOST_ADDRESSES_MAX][ADDRESS_SIZE];
    size_t address_count;
};

/* With each tick: it doubles as the host's sign that its data is current. */
struct host_sample {
    int64_t ram_used_mib;
    int64_t ram_total_mib;
    int64_t net_received_bytes; /* Counters since boot, loopback left out. */
    int64_t net_sent_bytes;
    int64_t rdma_bytes;
    int64_t skew_ms; /* The host's wall clock less ours. */
};

struct gpu_sample {
    int index;
    char uuid[48];
    char bus_id[20]; /* As the kernel writes it: 0000:a8:00.0 */
    char name[64];
    int64_t memory_used_mib;
    int64_t memory_total_mib;
    int64_t utilization; /* Percent. */
    int64_t power_w;
    int64_t power_limit_w;
    int64_t temperature_c;
    int64_t ecc_errors; /* Uncorrected, since the driver was loaded. */
    bool mig;
    bool unified;     /* It has no memory of its own: the figures are shares of host RAM. */
    char fault[96];   /* A sentence if it is lost or needs a reset, else "". */
    char warning[80]; /* A sentence if it is throttled or has ECC errors, else "". */
};

enum { OWNER_OTHER = -1, OWNER_UNKNOWN = -2 }; /* Unknown: the pid is from outside a container. */

enum { GPU_PROCESSES_MAX = 256 }; /* On one host. */
#define GPU_PROCESSES_CUT_NOTE "Only the first 256 GPU processes are listed."

struct gpu_process {
    int gpu_index;
    int64_t pid;
    int64_t memory_mib;
    int owner; /* The index of the service whose current run it belongs to, or OWNER_*. */
    char name[64];
};

enum process_role { PROCESS_OTHER, PROCESS_COMPILER, PROCESS_DOWNLOADER };

/* One process of a run. Counters are totals since it began and include the children it reaped. */
struct process_sample {
    int64_t pid;
    char name[32];
    char state; /* As in /proc: R, S, D, T, Z. */
    enum process_role role;
    int64_t cpu_ms;
    int64_t page_faults;
    int64_t resident_kib;
    int64_t read_bytes; /* UNKNOWN for another user's process, as is written_bytes. */
    int64_t written_bytes;
    int64_t major_faults; /* Those of the page faults that had to read. */
};

enum socket_state { SOCKET_LISTENING, SOCKET_CONNECTING };

/* A TCP port that listens on the host, or a connection that gets no answer. */
struct socket_sample {
    enum socket_state state;
    char address[ADDRESS_SIZE]; /* Local when listening, else the peer's. */
    int port;
    int owner;   /* As in gpu_process. */
    int64_t pid; /* With name, the holder, where it can be seen. */
    char name[32];
};
#endif
