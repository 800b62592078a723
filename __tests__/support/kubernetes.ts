import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { request } from 'node:https'
import { text } from 'node:stream/consumers'
import { keyToPem, makeCa, makeCertificate, makeKey, type Certificate } from './certificates.js'
import { startChild, until } from './child.js'
import { scratchDir } from './cleanup.js'
import { Folder } from './folder.js'
import { LOOPBACK, freePort } from './loopback.js'
import { tools } from './tools.js'

const SERVER_ENV = { GOGC: '200' }
const RBAC = '/apis/rbac.authorization.k8s.io/v1'

const flags = (values: object) => Object.entries(values).map(([name, value]) => `--${name}=${value}`)

async function startEtcd(folder: Folder) {
  const [clients, peers] = [`http://${LOOPBACK}:${await freePort()}`, `http://${LOOPBACK}:${await freePort()}`]
  const settings = {
    'data-dir': folder.path('etcd'),
    'listen-client-urls': clients,
    'advertise-client-urls': clients,
    'listen-peer-urls': peers,
    'initial-advertise-peer-urls': peers,
    'initial-cluster': `default=${peers}`,
  }
  await startChild(tools.etcd, flags(settings), { env: SERVER_ENV }).waitFor(/ready to serve client requests/)
  return clients
}

/** A real API server and its etcd. With no controller and no node, objects are checked and stored, and nothing runs. */
export async function startKubernetes() {
  const [admin, deployer] = [randomUUID(), randomUUID()]
  const ca = makeCa()
  const serving = makeCertificate({ names: [LOOPBACK], issuer: ca })
  const folder = new Folder(scratchDir()).write({
    'ca.pem': ca.pem,
    'serving.pem': serving.pem + serving.keyPem,
    'accounts.key': keyToPem(makeKey(), 'sec1'),
    tokens: `${admin},admin,1,system:masters\n${deployer},deployer,2\n`,
  })
  const etcd = await startEtcd(folder)
  const port = await freePort()
  const host = `https://${LOOPBACK}:${port}`
  const settings = {
    'etcd-servers': etcd,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': folder.path('serving.pem'),
    'tls-private-key-file': folder.path('serving.pem'),
    'token-auth-file': folder.path('tokens'),
    'authorization-mode': 'RBAC',
    'service-account-issuer': host,
    'service-account-key-file': folder.path('accounts.key'),
    'service-account-signing-key-file': folder.path('accounts.key'),
    'service-cluster-ip-range': '10.96.0.0/24',
  }
  await startChild(tools.kubeApiserver, flags(settings), { env: SERVER_ENV }).waitFor(/Serving securely/)

  async function send(method: string, path: string, body?: object) {
    const headers = { authorization: `Bearer ${admin}`, 'content-type': 'application/json' }
    const sent = request(host + path, { method, headers, ca: ca.pem }).end(body && JSON.stringify(body))
    const [response] = await once(sent, 'response')
    return { status: response.statusCode, body: await text(response) }
  }

  /** Nothing, where there is no such object. */
  async function api(method: string, path: string, body?: object) {
    const answer = await send(method, path, body)
    if (method === 'GET' && answer.status === 404) return undefined
    if (answer.status >= 300) throw new Error(`Kubernetes answered ${method} ${path} with ${answer.body}`)
    return JSON.parse(answer.body)
  }

  /** A new namespace, and a user for the provider who may do anything in it. */
  async function namespace() {
    const name = `test-${randomUUID().slice(0, 8)}`
    const roles = `${RBAC}/namespaces/${name}`
    const metadata = { name: 'deployer' }

    async function allowOnSecrets(verbs: string[]) {
      const rules = [
        { apiGroups: [''], resources: ['secrets'], verbs },
        { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], verbs: ['*'] },
      ]
      await api('PUT', `${roles}/roles/deployer`, { metadata, rules })
      // The server decides from a cache, which follows a moment later.
      const spec = { user: 'deployer', resourceAttributes: { namespace: name, resource: 'secrets', verb: 'patch' } }
      const review = () => api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })
      await until(async () => (await review()).status.allowed === verbs.includes('*'))
    }

    async function secret(secretName: string) {
      const found = await api('GET', `/api/v1/namespaces/${name}/secrets/${secretName}`)
      const read = (key: string) => Buffer.from(found.data[key], 'base64').toString()
      return found && { uid: found.metadata.uid, certificate: read('tls.crt'), key: read('tls.key') }
    }

    const ingress = (ingressName = 'web') =>
      api('GET', `/apis/networking.k8s.io/v1/namespaces/${name}/ingresses/${ingressName}`)

    await api('POST', '/api/v1/namespaces', { metadata: { name } })
    await api('POST', `${roles}/roles`, { metadata })
    await api('POST', `${roles}/rolebindings`, {
      metadata,
      roleRef: { kind: 'Role', name: 'deployer' },
      subjects: [{ kind: 'User', name: 'deployer' }],
    })
    await allowOnSecrets(['*'])
    return {
      name,
      /** All that the kubernetes provider needs. */
      env: { KUBE_HOST: host, KUBE_TOKEN: deployer, KUBE_CLUSTER_CA_CERT_DATA: ca.pem },
      secret,
      ingress,
      /** As someone with kubectl would. */
      overwrite: (secretName: string, { pem, keyPem }: Certificate) =>
        api('PUT', `/api/v1/namespaces/${name}/secrets/${secretName}`, {
          metadata: { name: secretName },
          type: 'kubernetes.io/tls',
          stringData: { 'tls.crt': pem, 'tls.key': keyPem },
        }),
      /** The secret that an ingress controller would load now, if there is one. */
      served: async (ingressName?: string) => secret((await ingress(ingressName)).spec.tls[0].secretName),
      secretNames: async () =>
        (await api('GET', `/api/v1/namespaces/${name}/secrets`)).items.map(({ metadata }) => metadata.name),
      /** Plans still work. */
      refuseWrites: () => allowOnSecrets(['get', 'list']),
      allowWrites: () => allowOnSecrets(['*']),
    }
  }

  await until(async () => (await send('GET', '/readyz')).status === 200)
  return { namespace }
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>
export type Namespace = Awaited<ReturnType<Kubernetes['namespace']>>
