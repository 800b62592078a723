import { expect, test } from '@jest/globals'
import { releaseStep } from '../../support/release.js'
import { Repository } from '../../support/repository.js'

test.each([
  ['v2.0.1', '2.0.1', 0, ['major=v2', 'channel=latest']],
  ['v1.10.1', '1.10.1', 0, ['major=v1', 'channel=previous']],
  ['v1.9.1', '1.9.1', 0, ['channel=previous']],
  ['v3.0.0-rc.1', '3.0.0-rc.1', 0, ['channel=next']],
  ['v2.0.1', '2.0.0', 1, []],
])('the tag %s on version %s moves no tag backwards', async (tag, version, status, outputs) => {
  const repository = new Repository({ 'package.json': JSON.stringify({ version }) })
  repository.commit()
  for (const name of ['v1', 'v1.9.0', 'v1.10.0', 'v2.0.0', 'v2.1.0-rc.1', tag]) repository.git('tag', name)
  expect(await releaseStep('version', repository.dir, { GITHUB_REF_NAME: tag })).toEqual({ status, outputs })
})
