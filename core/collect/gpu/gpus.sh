# shellcheck shell=sh disable=SC2034,SC2154
# GPUs: NVIDIA's through nvidia-smi, AMD's through sysfs.
[ ! -x /usr/lib/wsl/lib/nvidia-smi ] || PATH=$PATH:/usr/lib/wsl/lib

smi() {
    have nvidia-smi || return 127
    nvidia-smi --format=csv,noheader,nounits "$@"
}

smi_loop_encoder=$changed_cells_awk
smi_loop() { # SECONDS QUERY
    stoppable nvidia-smi --format=csv,noheader,nounits "$2" -l "$1"
}

# Up to driver 550 one lost GPU takes the whole query with it, but the others answer one by one.
smi_all() { # QUERY
    answer=$(smi "$1")
    status=$?
    [ -z "$answer" ] || printf '%s\n' "$answer"
    case $answer in
    *", "*", "*) ;;
    *"Unable to determine the device handle"*)
        for index in $(nvidia-smi -L | awk '/^GPU [0-9]+:/ { print $2 + 0 }'); do
            smi "$1" -i "$index"
        done
        ;;
    esac
    return "$status"
}

# Prints PATH:VALUE lines, each card's beginning with its uevent's PCI_SLOT_NAME.
amd_gpus() {
    set --
    for card in /sys/class/drm/card*/device; do
        case $card in *-*) continue ;; esac
        read -r vendor <"$card/vendor" || continue
        [ "$vendor" = 0x1002 ] || continue
        set -- "$@" "$card/uevent" "$card"/mem_info_vram_used "$card"/mem_info_vram_total \
            "$card"/mem_info_gtt_used "$card"/mem_info_gtt_total "$card/gpu_busy_percent" \
            "$card/unique_id" "$card/product_name" "$card"/hwmon/hwmon*/power1_average \
            "$card"/hwmon/hwmon*/power1_input "$card"/hwmon/hwmon*/power1_cap \
            "$card"/hwmon/hwmon*/temp[12]_input
    done
    [ $# = 0 ] || grep -s . "$@"
} 2>/dev/null
