# Refreshes reports/. The comparison needs every variant, which the quick tier leaves out.
REPORTS ?= reports
VARIANTS := $(BUILD)/report/variants.json

.PHONY: reports
reports: audit
	cp $(BUILD)/report/index.html $(REPORTS)/audit.html
	$(CHECK) --suite leakage,proofs --json $(VARIANTS)
	$(BIN)/ctaudit compare $(VARIANTS) --groups reports/groups.toml $(COMPARE_FLAGS) >/dev/null \
		--markdown $(REPORTS)/comparison.md --csv $(REPORTS)/comparison.csv --plot $(REPORTS)/comparison.svg

# One job, as the table compares cycles.
.PHONY: reports-dags
reports-dags: setup
	@mkdir -p $(BUILD)/report
	$(CHECK) --suite leakage/dags --cc gcc --inputs 2 --jobs 1 --json $(BUILD)/report/dags.json \
		--target '*_keypair_derand*,*_enc_derand*,dags?_dec,dags?_dec_var'
	$(BIN)/ctaudit compare $(BUILD)/report/dags.json --groups reports/dags.toml \
		--markdown $(REPORTS)/dags.md
