# shellcheck shell=sh disable=SC2154,SC2086
# The host itself. A tick starts no process unless the date is asked for.

find_links() {
    links='' other_links='' rdma_ports=''
    for link in /sys/class/net/*; do
        if [ -e "$link/device" ]; then
            links="$links $link"
        elif [ "${link##*/}" != lo ] && [ -d "$link" ]; then
            other_links="$other_links $link"
        fi
    done
    links=${links:-$other_links}
    for port in /sys/class/infiniband/*/ports/*/counters; do
        [ ! -d "$port" ] || rdma_ports="$rdma_ports $port"
    done
}

# lxcfs fakes /proc/uptime but not the start time of a process, and the journal's clock stands still
# in suspend: the client needs all three to place an entry in time.
greet() { # START_TICKS
    find_links
    read -r boot </proc/sys/kernel/random/boot_id
    read -r uptime _ </proc/uptime
    read -r suspends </sys/power/suspend_stats/success
    login=$(id -u)
    [ "$login" != 0 ] || login=${SUDO_UID:-0}
    has_fast_grep && grep=fast || grep=slow
    echo "0 hello ${boot:--} $login $1 $uptime ${suspends:-0} $grep" >&3
}

tick() { # SENT_MS WITH_DATE PID...
    kill -USR1 "$lease" || leave
    jobs
    send_vitals "$@"
}

# A steady host is not asked for each tick. These end by themselves, so a lost client leaves none.
tick_unasked() { # FOLLOWER_PID ORDER COUNT SECONDS PID...
    (
        signal="$1 $2 1" left=$3 seconds=$4
        shift 4
        signal_follower $signal
        while [ $((left -= 1)) -ge 0 ] && sleep "$seconds" && kill -USR1 "$lease"; do
            signal_follower $signal
            send_vitals - 0 "$@"
        done
    ) &
}

release_lines() { # FOLLOWER_PID ORDER
    signal_follower "$1" "$2" 0 &
}

send_vitals() { # SENT_MS|- WITH_DATE PID...
    sent=$1 date=- received=- transmitted=- rdma=- gone=''
    [ "$2" = 0 ] || date=$(date +%s.%N)
    shift 2
    read -r uptime _ </proc/uptime
    { read -r _ total _ && read -r _ && read -r _ available _; } </proc/meminfo
    for link in $links; do
        read -r count <"$link/statistics/rx_bytes" && received=$((${received#-} + count))
        read -r count <"$link/statistics/tx_bytes" && transmitted=$((${transmitted#-} + count))
    done
    for port in $rdma_ports; do
        for file in port_rcv_data port_xmit_data; do
            read -r count <"$port/$file" && [ -z "${count##[0-9]*}" ] && rdma=$((${rdma#-} + 4 * count))
        done
    done
    for pid; do
        read -r size _ <"/proc/$pid/statm" && [ "$size" != 0 ] || gone="$gone $pid"
    done
    printf '0 tick %s %s %s %s %s %s %s %s%s\n' "$sent" "$uptime" "${date:--}" "${total:--}" \
        "${available:--}" "$received" "$transmitted" "$rdma" "$gone" >&3
}

describe_host() {
    read -r name </proc/sys/kernel/hostname && echo "hostname $name"
    echo "login $(id -un)"
    for link in $links; do
        read -r state <"$link/operstate" && [ "$state" != down ] && read -r mtu <"$link/mtu" &&
            echo "mtu $mtu"
    done
    if have ip; then
        ip -o addr | awk '$2 != "lo" && $4 !~ /^fe80/ { sub(/\/.*/, "", $4); print "address", $4 }'
    else
        for address in $(hostname -I); do echo "address $address"; done
    fi
} 2>/dev/null
