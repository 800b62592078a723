import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { TLSSocket, connect, createSecureContext } from 'node:tls'
import { onCleanUp } from './cleanup.js'
import { LOOPBACK, listen } from './loopback.js'

interface Endpoint {
  port: number
  serverName?: string
  /** The CAs to trust. With them, a certificate that they do not verify fails the handshake. */
  ca?: string
}

/**
 * Serves the certificate and key that `files` hold between them at the moment of each handshake, and drops the
 * connection when they cannot be used. `files` and `delayMs` can be changed while it runs. With `patienceMs`, a
 * handshake waits that long for a file that is being rewritten.
 */
export async function startTlsServer(files: string | string[], { delayMs = 0, patienceMs = 0 } = {}) {
  const state = { files: [files].flat(), delayMs, connections: 0, serverNames: [] as string[] }

  async function load(deadline: number) {
    try {
      const pem = state.files.map((file) => readFileSync(file, 'utf8')).join('\n')
      return createSecureContext({ cert: pem, key: pem })
    } catch (error) {
      if (Date.now() >= deadline) throw error
      await sleep(10)
      return load(deadline)
    }
  }

  async function serve(socket: Socket) {
    state.connections += 1
    socket.on('error', () => socket.destroy())
    if (state.delayMs > 0) await sleep(state.delayMs, undefined, { ref: false })
    try {
      const secureContext = await load(Date.now() + patienceMs)
      const secure = new TLSSocket(socket, {
        isServer: true,
        secureContext,
        SNICallback(name, choose) {
          state.serverNames.push(name)
          choose(null, secureContext)
        },
      })
      secure.on('error', () => secure.destroy()).resume()
    } catch {
      socket.destroy()
    }
  }

  const { port, stop } = await listen(createServer(serve))
  return Object.assign(state, { host: LOOPBACK, port, stop })
}

/** The SHA-256 fingerprint of the certificate served, in lower-case hex. */
export async function handshake({ port, serverName, ca }: Endpoint) {
  const socket = connect({ host: LOOPBACK, port, servername: serverName, ca, rejectUnauthorized: ca !== undefined })
  socket.setTimeout(10_000, () => socket.destroy(new Error('The handshake timed out.')))
  try {
    await once(socket, 'secureConnect')
    return createHash('sha256').update(socket.getPeerCertificate().raw).digest('hex')
  } finally {
    socket.destroy()
  }
}

/** A client that shakes hands until stopped, and once more then, so that it always sees the final state. */
export function keepShakingHands(endpoint: Endpoint, intervalMs = 50) {
  const tally = { successes: 0, failures: 0, fingerprints: [] as string[] }
  let stopped = false

  async function attempt() {
    try {
      const fingerprint = await handshake(endpoint)
      tally.successes += 1
      if (tally.fingerprints.at(-1) !== fingerprint) tally.fingerprints.push(fingerprint)
    } catch {
      tally.failures += 1
    }
  }

  async function loop() {
    while (!stopped) {
      await attempt()
      await sleep(intervalMs)
    }
    await attempt()
    return tally
  }

  const done = loop()
  function stop() {
    stopped = true
    return done
  }
  onCleanUp(stop)
  return { stop }
}
