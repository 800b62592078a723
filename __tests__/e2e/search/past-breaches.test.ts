import { describeSeeds } from './seeds.js'

describeSeeds('a generated root that once showed a breach keeps the promises', {
  terraform: [7102, 9176, 9199, 12006, 12127, 13070, 13098, 15004, 17141, 18102, 19067, 19168, 19181],
  tofu: [12006, 21519],
})
