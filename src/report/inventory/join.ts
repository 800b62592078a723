// Finds which resources of which roots have the same certificate, and what each gets it from.
import { append, lazy, remembered } from '../../base/collections.js'
import { DAY } from '../../base/time.js'
import type { Use } from '../../estate/facts.js'
import { markOf } from '../../estate/marks.js'
import type { CertificateFacts, LeafFacts } from '../../rules/finding.js'
import type { RootReport } from '../report.js'

/** A resource of a root. */
export interface Site {
  root: string
  address: string
  facts?: CertificateFacts
  /** The certificates that it has, as opposed to those that it points at. */
  has: Joined[]
  /** Both kinds. */
  isIn: Joined[]
}

/** One certificate. */
export interface Joined {
  /** What each resource that has it says of it. */
  copies: { site: Site; leaf: LeafFacts }[]
  /** Each resource that has or uses it, with the one that it gets it from. */
  sites: Map<Site, Site | undefined>
}

export interface Joining {
  roots: ReadonlyMap<string, RootReport>
  certificates: Joined[]
  siteAt: (root: string, address: string) => Site
}

interface Index extends Joining {
  /** By the mark of its fingerprint, or else of what a data source reads. */
  known: Map<string, Joined>
  /** By mark, the resources that other roots may look up. */
  providers: Map<string, Site[]>
}

export function joinRoots(roots: ReadonlyMap<string, RootReport>): Joining {
  const index = indexOf(roots)
  const holders = [...roots].flatMap(([root, { certificates }]) =>
    certificates.map((facts) => Object.assign(index.siteAt(root, facts.address), { facts })),
  )
  const byFingerprint = new Map<string, Joined>()
  const certificateWith = (fingerprint: string): Joined =>
    remembered(byFingerprint, fingerprint, () => certificateAt(index, markOf(fingerprint)))
  for (const site of holders)
    for (const leaf of [site.facts, ...(site.facts.others ?? [])])
      if (leaf.fingerprint) addCopy(certificateWith(leaf.fingerprint), site, leaf)
  joinByDates(index, holders)
  for (const site of holders) addUsers(index, site, site.facts)
  for (const [root, { facts }] of roots) for (const use of facts?.uses ?? []) addUse(index, root, use)
  return index
}

function indexOf(roots: Joining['roots']): Index {
  const sites = new Map<string, Map<string, Site>>()
  const siteAt = (root: string, address: string): Site =>
    remembered(
      remembered(sites, root, () => new Map<string, Site>()),
      address,
      () => ({ root, address, has: [], isIn: [] }),
    )
  const wanted = new Set<string>()
  for (const { facts, certificates } of roots.values())
    for (const { marks = [] } of [...(facts?.uses ?? []), ...certificates]) for (const mark of marks) wanted.add(mark)
  const providers = new Map<string, Site[]>()
  for (const [root, { facts }] of roots)
    for (const { address, marks, stage } of facts?.provides ?? [])
      for (const mark of marks) if (stage !== 'old' && wanted.has(mark)) append(providers, mark, siteAt(root, address))
  return { roots, certificates: [], siteAt, known: new Map(), providers }
}

function certificateAt({ known, certificates }: Index, key?: string): Joined {
  const create = (): Joined => {
    const created = { copies: [], sites: new Map<Site, Site | undefined>() }
    certificates.push(created)
    return created
  }
  return key === undefined ? create() : remembered(known, key, create)
}

function addCopy(certificate: Joined, site: Site, leaf: LeafFacts, from?: Site): void {
  certificate.copies.push({ site, leaf })
  site.has.push(certificate)
  addSite(certificate, site, from)
}

function addSite(certificate: Joined, site: Site, from: Site | undefined): void {
  if (!certificate.sites.has(site)) site.isIn.push(certificate)
  certificate.sites.set(site, certificate.sites.get(site) ?? from)
}

/** A resource that shows no certificate has that of its source, unless their dates differ. */
function joinByDates(index: Index, holders: readonly Site[]): void {
  const sources = lazy(() => sourcesOf(index, holders))
  const seen = new Set<Site>()
  const join = (site: Site): void => {
    const { facts } = site
    if (!facts || facts.fingerprint || seen.has(site)) return
    seen.add(site)
    for (const source of facts.role === 'issuer' ? [] : (sources().get(site) ?? [])) {
      join(source)
      const same = source.has.find(({ copies }) => copies.some(({ leaf }) => mayBeSame(leaf, facts)))
      if (!same) continue
      addCopy(same, site, facts, source)
      return
    }
    addCopy(certificateAt(index, facts.marks?.[0]), site, facts)
  }
  holders.forEach(join)
}

function mayBeSame({ notAfter: one }: LeafFacts, { notAfter: other }: LeafFacts): boolean {
  return !one || !other || Math.abs(Date.parse(one) - Date.parse(other)) <= DAY
}

/** Of each resource that shows no certificate. */
function sourcesOf({ roots, siteAt, providers }: Index, holders: readonly Site[]): Map<Site, Site[]> {
  const sources = new Map<Site, Site[]>()
  const add = (site: Site, source: Site): void => {
    if (site.facts?.fingerprint === null) append(sources, site, source)
  }
  const addProviders = (site: Site, marks: readonly string[]): void => {
    for (const mark of marks) for (const source of providers.get(mark) ?? []) add(site, source)
  }
  for (const site of holders) for (const { address } of site.facts?.usedBy ?? []) add(siteAt(site.root, address), site)
  for (const site of holders) {
    if (site.facts?.issuer) add(site, siteAt(site.root, site.facts.issuer))
    addProviders(site, site.facts?.marks ?? [])
  }
  for (const [root, { facts }] of roots)
    for (const { addresses, marks } of facts?.uses ?? [])
      for (const address of addresses) addProviders(siteAt(root, address), marks)
  return sources
}

/** One that has another certificate is a place of that one. */
function addUser(certificate: Joined, user: Site, from: Site | undefined): void {
  if (user.has.length === 0 || user.has.includes(certificate)) addSite(certificate, user, from)
}

function addUsers({ siteAt }: Index, site: Site, { usedBy, servedBy, issuer }: CertificateFacts): void {
  // An older report has only `servedBy`.
  const users = usedBy ?? servedBy.map((address) => ({ address, via: undefined }))
  for (const certificate of site.has) {
    for (const { address, via } of users)
      addUser(certificate, siteAt(site.root, address), via === undefined ? site : siteAt(site.root, via))
    const source = usedBy || !issuer ? undefined : siteAt(site.root, issuer)
    if (source?.has.includes(certificate) && !certificate.sites.get(site)) addSite(certificate, site, source)
  }
}

/** What a root has or looks up from outside. */
function addUse({ siteAt, known, providers }: Index, root: string, use: Use): void {
  if (use.handsOn) return
  const sources = use.marks.flatMap((mark) => providers.get(mark) ?? [])
  const byValue = use.certificate && known.get(use.marks[0] ?? '')
  const found = use.certificate
    ? byValue
      ? [byValue]
      : []
    : sources.flatMap(({ isIn, has }) => (has.length > 0 ? has : isIn))
  for (const certificate of found) {
    // A store is nearer to its reader than the issuer is.
    const having = sources.filter((source) => certificate.sites.has(source))
    const from = having.find(({ facts }) => facts?.role !== 'issuer') ?? having[0]
    for (const address of use.addresses) {
      const user = siteAt(root, address)
      if (use.behind !== 'yes' || certificate.sites.has(user)) addUser(certificate, user, from)
    }
  }
}
