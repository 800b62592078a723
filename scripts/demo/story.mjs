// The words of the demo. Each key is also the name of the plan that is recorded after that step.
import { X509Certificate } from 'node:crypto'

const HEADINGS = {
  before: '1. The certificate of shop.example.com is due, and its CA is down. You merge v2 of the application.',
  'plain-apply': '2. Without certgate: the release also replaces the certificate, and Terraform destroys first.',
  'certgate-apply': '3. The same release from the same start, with certgate.',
  'failed-renewal': '4. certgate tries the renewal by itself, while the CA is still down.',
  renewal: '5. The CA is back, and the next scheduled run renews.',
}

export const STEPS = Object.keys(HEADINGS)

export function heading(step) {
  console.log(`\n${HEADINGS[step]}\n`)
}

export function showCommand(command, output) {
  console.log(`$ ${command}\n${output.trim()}\n`.replace(/^(?=.)/gm, '   '))
}

export function showService({ app, pem, now }) {
  const days = pem && Math.floor((Date.parse(new X509Certificate(pem).validTo) - now) / 86_400_000)
  const certificate = pem ? `expires in ${days} days` : 'GONE'
  console.log(`   => Application: ${app ?? 'DOWN'}. Certificate: ${certificate}.`)
}
