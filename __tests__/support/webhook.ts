import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { LOOPBACK, listen } from './loopback.js'

/** Answers with each status in `refusals`, and after those takes every message. */
export async function startWebhook(refusals: number[] = []) {
  const secret = randomUUID()
  const messages = []
  const requests = []
  const server = createServer(async (request, response) => {
    const body = await text(request)
    const status = request.url === `/hooks/${secret}` ? (refusals.shift() ?? 200) : 404
    requests.push(request.headers)
    if (status === 200) messages.push(JSON.parse(body))
    // Some services quote the request in their answer.
    response.writeHead(status, { location: `/moved/${secret}` }).end(request.url)
  })
  const { port, stop } = await listen(server)
  /** The events of each message since the last call. */
  const events = () => messages.splice(0).map((message) => message.events.map(({ event }) => event).join())
  return { url: `http://${LOOPBACK}:${port}/hooks/${secret}`, secret, messages, requests, refusals, events, stop }
}
