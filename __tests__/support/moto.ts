import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { daysFrom } from './certificates.js'
import { startChild } from './child.js'
import { LOOPBACK, freePort, listen } from './loopback.js'
import { tools } from './tools.js'

const REGION = 'us-east-1'
const VERSIONS = { ec2: '2016-11-15', elasticloadbalancing: '2015-12-01', iam: '2010-05-08' }

/** The text of every element of that name. moto's answers are regular enough for this. */
function elements(xml: string, name: string) {
  return [...xml.matchAll(new RegExp(`<${name}>([^]*?)</${name}>`, 'g'))].map(([, content = '']) =>
    content.replace(/^<!\[CDATA\[(.*)]]>$/, '$1'),
  )
}

/** ACM says this of a certificate that a listener uses. moto never does. */
export const IN_USE = { RenewalEligibility: 'ELIGIBLE' }

/** The dates of an ACM certificate for a year, as DescribeCertificate gives them. */
export function acmDates(daysLeft: number) {
  const seconds = (days: number) => Math.floor(daysFrom(Date.now(), days).getTime() / 1000)
  return { NotBefore: seconds(daysLeft - 365), NotAfter: seconds(daysLeft) }
}

/** moto, the AWS emulator. The provider reaches it through a relay, where a test can deny an action, or change an answer. */
export async function startMoto() {
  const port = await freePort()
  const address = `http://${LOOPBACK}:${port}`
  const env = { MOTO_ACM_VALIDATION_WAIT: '0', MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' }
  await startChild(tools.moto, ['--host', LOOPBACK, '--port', String(port)], { env }).waitFor(/Running on/)

  async function call(service: string, path: string, { headers, ...init }: RequestInit = {}) {
    // moto checks no signature, and takes the service and the region from this header.
    const authorization = `AWS4-HMAC-SHA256 Credential=test/20200101/${REGION}/${service}/aws4_request`
    const response = await fetch(address + path, { ...init, headers: { ...headers, authorization } })
    const answer = await response.text()
    if (!response.ok) throw new Error(`moto's ${service} answered with ${response.status}: ${answer}`)
    return answer
  }

  function query(service: keyof typeof VERSIONS, Action: string, parameters: object = {}) {
    const body = new URLSearchParams({ Action, Version: VERSIONS[service], ...parameters })
    return call(service, '/', { method: 'POST', body })
  }

  async function acm(action: string, parameters: object = {}) {
    const headers = { 'x-amz-target': `CertificateManager.${action}`, 'content-type': 'application/x-amz-json-1.1' }
    return JSON.parse((await call('acm', '/', { method: 'POST', headers, body: JSON.stringify(parameters) })) || '{}')
  }

  const refused = new Set<string>()
  const supplied = new Map<string, () => unknown>()
  let amendments = {}
  const relay = createServer(async (request, response) => {
    const body = await buffer(request)
    const target = request.headers['x-amz-target']
    const action = target ? String(target).split('.')[1] : new URLSearchParams(body.toString()).get('Action')
    if (refused.has(action ?? '')) {
      const message = `The user is not authorized to perform ${action}.`
      const json = JSON.stringify({ __type: 'AccessDeniedException', message })
      const xml = `<ErrorResponse><Error><Code>AccessDenied</Code><Message>${message}</Message></Error></ErrorResponse>`
      return response.writeHead(403).end(target ? json : xml)
    }
    const answerInstead = supplied.get(action ?? '')
    if (answerInstead) return response.end(JSON.stringify(answerInstead() ?? {}))
    const { method, url } = request
    const headers = request.headers as Record<string, string>
    const answer = await fetch(address + url, { method, headers, body: body.length > 0 ? body : undefined })
    const text = await answer.text()
    const isAmended = action === 'DescribeCertificate' && answer.ok
    response
      .writeHead(
        answer.status,
        [...answer.headers].filter(([name]) => name !== 'content-length'),
      )
      .end(isAmended ? JSON.stringify({ Certificate: { ...JSON.parse(text).Certificate, ...amendments } }) : text)
  })
  const endpoint = `http://${LOOPBACK}:${(await listen(relay)).port}`

  /** Made here, since the provider waits a minute after it has made one. */
  async function loadBalancer(Name: string) {
    const subnets = elements(await query('ec2', 'DescribeSubnets'), 'subnetId')
    const parameters = { Name, 'Subnets.member.1': subnets[0], 'Subnets.member.2': subnets[1] }
    const [LoadBalancerArn] = elements(
      await query('elasticloadbalancing', 'CreateLoadBalancer', parameters),
      'LoadBalancerArn',
    )
    const listeners = () => query('elasticloadbalancing', 'DescribeListeners', { LoadBalancerArn })
    const certificateArn = async () => elements(await listeners(), 'CertificateArn')[0] ?? ''
    return {
      arn: LoadBalancerArn,
      certificateArn,
      /** The PEM behind its listener's ARN. Fails if that certificate is gone. */
      served: async () => pemOf(await certificateArn()),
      /** What its listener answers. */
      message: async () => elements(await listeners(), 'MessageBody')[0],
    }
  }

  async function pemOf(arn: string): Promise<string> {
    if (arn.includes(':acm:')) return (await acm('GetCertificate', { CertificateArn: arn })).Certificate.trim()
    const found = await query('iam', 'GetServerCertificate', { ServerCertificateName: arn.split('/').at(-1) })
    return elements(found, 'CertificateBody').join().trim()
  }

  async function zone(name: string) {
    const body = `<CreateHostedZoneRequest><Name>${name}</Name><CallerReference>${name}</CallerReference></CreateHostedZoneRequest>`
    const headers = { 'content-type': 'application/xml' }
    const [path = ''] = elements(
      await call('route53', '/2013-04-01/hostedzone', { method: 'POST', headers, body }),
      'Id',
    )
    const id = path.split('/').at(-1)

    async function resolve(recordName: string) {
      const sets = elements(await call('route53', `/2013-04-01/hostedzone/${id}/rrset`), 'ResourceRecordSet')
      return sets.filter((set) => elements(set, 'Name')[0] === recordName).flatMap((set) => elements(set, 'Value'))
    }
    return { id, resolve }
  }

  return {
    /** All that the aws provider needs. */
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_MAX_ATTEMPTS: '1',
    },
    acm,
    certificateArns: async () =>
      (await acm('ListCertificates')).CertificateSummaryList.map(({ CertificateArn }) => CertificateArn),
    loadBalancer,
    pemOf,
    zone,
    /** The actions that the provider is denied, such as `ImportCertificate`. */
    refused,
    /** What answers an action that moto lacks, such as `RenewCertificate`. */
    supplied,
    /** Fields for each DescribeCertificate to the provider. moto's own certificates never age, and are never renewed. */
    describeWith: (fields: object) => void (amendments = fields),
  }
}

export type Moto = Awaited<ReturnType<typeof startMoto>>
