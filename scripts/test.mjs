// Runs jest; on Linux, in a network namespace that has only loopback. That proves that no test needs the network,
// and is the only place where tests start `act` or a cloud provider.
import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'

const JEST = fileURLToPath(new URL('../node_modules/jest/bin/jest.js', import.meta.url))
// Without iproute2, the same request by ioctl: SIOCSIFFLAGS with IFF_UP.
const LOOPBACK_UP = `ip link set lo up 2>/dev/null || python3 -c "import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"`

function isolation() {
  const user = process.getuid?.() === 0 ? [] : ['--map-root-user']
  const options = [...user, '--net', 'sh', '-c', `(${LOOPBACK_UP}) && exec "$@"`, 'sh']
  return spawnSync('unshare', [...options, 'true'], { stdio: 'ignore' }).status === 0 ? ['unshare', ...options] : []
}

const node = [process.execPath, '--experimental-vm-modules', '--no-warnings']
const [command, ...args] = [...isolation(), ...node, JEST, ...process.argv.slice(2)]
process.exitCode = spawnSync(command, args, { stdio: 'inherit' }).status ?? 1
