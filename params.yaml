# `make study PROFILE=name` selects a profile and runs it. docs/studies.md lists every key.
profile: quick

profiles:
  # Offline, in a few minutes. Its budget was chosen with `split: {validation: true}`.
  quick:
    datasets: [breast_cancer, digits, diabetes_progression, anes96, randhie, modechoice]
    methods: &paper_methods [scratch, pad, untrained, frozen, chameleon, oracle, logistic]
    episodes: 160
    pretrain: {epochs: 1000, rate: 0.001}
    meta: {steps: 1500, rate: 1.0}

  # The Chameleon paper. Its settings are the defaults.
  paper:
    datasets: &paper_datasets
      - {name: letter, source: {openml: 6}}
      - {name: mfeat-morphological, source: {openml: 18}}
      - {name: cmc, source: {openml: 23}}
      - {name: pendigits, source: {openml: 32}}
      - {name: diabetes, source: {openml: 37}}
      - {name: tic-tac-toe, source: {openml: 50}}
      - {name: vehicle, source: {openml: 54}}
      - {name: electricity, source: {openml: 151}}
      - {name: wine_quality, source: {openml: 287}}
      - {name: vowel, source: {openml: 307}}
      - {name: analcatdata_dmft, source: {openml: 469}}
      - {name: MagicTelescope, source: {openml: 1120}}
      - {name: banknote-authentication, source: {openml: 1462}, modes: [no_split]}
      - {name: blood-transfusion-service-center, source: {openml: 1464}, modes: [no_split]}
      - {name: ilpd, source: {openml: 1480}}
      - {name: phoneme, source: {openml: 1489}}
      - {name: wall-robot-navigation, source: {openml: 1497}}
      - {name: wdbc, source: {openml: 1510}}
      - {name: abalone, source: {openml: 1557}}
      - {name: GesturePhaseSegmentationProcessed, source: {openml: 4538}}
      - {name: wilt, source: {openml: 40983}}
      - {name: segment, source: {openml: 40984}}
      - {name: jungle_chess_2pcs_raw_endgame_complete, source: {openml: 41027}}
    methods: *paper_methods
    beside_published: true

  cross_table:
    datasets:
      - &hearts_to_diabetes
        name: hearts_to_diabetes
        source: [heart_cleveland, heart_hungarian]
        test: {openml: 37}
        test_classes: [tested_positive, tested_negative]  # disease, healthy
        encoding: codes
        min_max: true
      - &fashion_to_mnist
        name: fashion_to_mnist
        source: {images: fashion_mnist, width: 64}
        test: {images: mnist, width: 32}
    methods: [scratch, pad, untrained, frozen, chameleon, logistic]
    beside_published: true

  # Chameleon+ against the paper's method and the baselines. Develop on transfer_dev.
  transfer:
    datasets: *paper_datasets
    methods: [chameleon, logistic, extra_trees, chameleon_plus]
    episodes: 200

  transfer_dev:
    datasets: *paper_datasets
    methods: &transfer_methods [logistic, extra_trees, chameleon_plus]
    seeds: [0]
    episodes: 96
    split: {validation: true}

  # Each hospital left out in turn, as it is and then in other units and codes.
  # Switzerland has 8 healthy patients, so it is only a source.
  hospitals:
    datasets:
      - &cleveland
        name: cleveland
        source: [heart_hungarian, heart_va_long_beach, heart_switzerland]
        test: heart_cleveland
        encoding: codes
        column_share: 0.8
      - &hungarian
        <<: *cleveland
        name: hungarian
        source: [heart_cleveland, heart_va_long_beach, heart_switzerland]
        test: heart_hungarian
      - &long_beach
        <<: *cleveland
        name: long_beach
        source: [heart_cleveland, heart_hungarian, heart_switzerland]
        test: heart_va_long_beach
      - {<<: *cleveland, name: cleveland_recoded, distort: true}
      - {<<: *hungarian, name: hungarian_recoded, distort: true}
      - {<<: *long_beach, name: long_beach_recoded, distort: true}
    methods: *transfer_methods
    episodes: 200

  # The aligner under other meta-learners. All get the same aligner and 8,000 training episodes.
  joined:
    datasets:
      - {name: cmc, source: {openml: 23}}
      - {name: diabetes, source: {openml: 37}}
      - {name: vehicle, source: {openml: 54}}
      - {name: banknote-authentication, source: {openml: 1462}}
      - {name: blood-transfusion-service-center, source: {openml: 1464}}
      - {name: ilpd, source: {openml: 1480}}
      - {name: phoneme, source: {openml: 1489}}
      - {name: wdbc, source: {openml: 1510}}
      - {name: abalone, source: {openml: 1557}}
      - {name: wilt, source: {openml: 40983}}
    modes: [no_split]
    methods: [chameleon, chameleon_maml, chameleon_protonet, chameleon_st, chameleon_st_hard, logistic]
    seeds: [0, 1, 2]
    episodes: 480
    meta: {steps: 500, rate: 1.0}

  useless_priors:
    datasets:
      - *hearts_to_diabetes
      - *fashion_to_mnist
      - {name: noise_to_diabetes, source: noise, test: {openml: 37}}
      - {name: noise_to_wdbc, source: noise, test: {openml: 1510}}
    methods: *transfer_methods
    episodes: 200

  # Meta-learning from target models: see docs/target-models.md. What is not set is as in the supplement.
  target_models:
    study: target_models
    sinusoid: {}
    gaussian: {}
    images:  # reduced to fit a CPU; needs CHAMELEON_DATA_MIRROR
      source: cifar100_subset
      seeds: [0, 1]
      resize: 32
      network: {widths: [8, 16, 32, 64], crop: 28, smallest_area: 0.5}
      queries: 5
      maml: {steps: 2, rate: 0.1}
      pretraining: {epochs: 20}
      training: {episodes: 200, validate_every: 100, validation_episodes: 50, test_episodes: 300}
      sweeps:
        - {shares: [0.05], learners: [protonet, feat]}
        - {shares: [0.1]}
        - {shares: [0.1], learners: [protonet], hardness: [random]}
        - {shares: [0.1], learners: [protonet], match_on: [query]}

  target_models_quick:
    study: target_models
    sinusoid:
      seeds: [0, 1]
      learners: [protonet, maml]
      training: {episodes: 1000, validation_episodes: 50, test_episodes: 200}
      sweeps:
        - {lambdas: [0.5, 1]}
        - {learners: [protonet], shares: [0.1, 0.5], hardness: [a-b, random]}
    gaussian:
      seeds: [0, 1]
      pretraining: {epochs: 10}
      training: {episodes: 300, validate_every: 100, validation_episodes: 100, test_episodes: 500}
      sweeps: [{shares: [0.05, 0.1]}]
    images:
      source: rotated_digits
      seeds: [0]
      resize: 16
      network: {widths: [8, 8, 16, 32], crop: 16, smallest_area: 0.7}
      queries: 3
      maml: {steps: 2, rate: 0.1}
      pretraining: {epochs: 3}
      training: {episodes: 30, validate_every: 15, validation_episodes: 10, test_episodes: 50}
      sweeps: [{shares: [0.1]}]

  # These need a GPU and your own copy of the images.
  mini_imagenet:
    study: target_models
    images: {source: data/mini_imagenet, seeds: [0]}

  tiered_imagenet:
    study: target_models
    images: {source: data/tiered_imagenet, seeds: [0], array_channels: bgr}
