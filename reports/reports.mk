# Refreshes reports/ from the results that `make audit-full` left.
RESULTS ?= $(BUILD)/report/results.json
REPORTS ?= reports

.PHONY: reports
reports: setup
	@grep -Eqs '"tier": ?"full"' $(RESULTS) || \
		{ echo "$(RESULTS) does not hold the full audit: run make audit-full" >&2; exit 2; }
	$(BIN)/ctaudit compare $(RESULTS) --groups reports/groups.toml $(COMPARE_FLAGS) >/dev/null \
		--markdown $(REPORTS)/comparison.md --csv $(REPORTS)/comparison.csv --plot $(REPORTS)/comparison.svg
	$(BIN)/ctaudit report $(RESULTS) --html $(REPORTS)/audit.html

# One job, as the table compares cycles.
.PHONY: reports-dags
reports-dags: setup
	@mkdir -p $(BUILD)/report
	$(CHECK) --suite leakage/dags --cc gcc --inputs 2 --jobs 1 --json $(BUILD)/report/dags.json \
		--target '*_keypair_derand*,*_enc_derand*,dags?_dec,dags?_dec_var'
	$(BIN)/ctaudit compare $(BUILD)/report/dags.json --groups reports/dags.toml \
		--markdown $(REPORTS)/dags.md
