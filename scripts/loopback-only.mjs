import { spawnSync } from 'node:child_process'

// Without iproute2, the same request by ioctl: SIOCSIFFLAGS with IFF_UP.
const LOOPBACK_UP = `ip link set lo up 2>/dev/null || python3 -c "import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"`

function isolation() {
  const user = process.getuid?.() === 0 ? [] : ['--map-root-user']
  const options = [...user, '--net', 'sh', '-c', `(${LOOPBACK_UP}) && exec "$@"`, 'sh']
  return spawnSync('unshare', [...options, 'true'], { stdio: 'ignore' }).status === 0 ? ['unshare', ...options] : []
}

/** Runs Node.js and returns its exit status; on Linux, in a network namespace that has only loopback. */
export function runNodeOnLoopback(nodeArgs) {
  const [command, ...args] = [...isolation(), process.execPath, ...nodeArgs]
  return spawnSync(command, args, { stdio: 'inherit' }).status ?? 1
}
